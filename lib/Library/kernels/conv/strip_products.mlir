// The arithmetic of strips.mlir and strips_wgrad.mlir. A tile has one pixel of
// each of BM strips, and the channels of BN groups. One tap of one place takes
// PARTS products into each of PIECES accumulators.

$if FORM == "strips"
$let GROUP_IN = DGRAD ? GROUP_K : GROUP_C
$let GROUP_OUT = DGRAD ? GROUP_C : GROUP_K
$let INS = BN * GROUP_IN
$let OUTS = BN * GROUP_OUT
$let IN_TYPE = DGRAD ? Y_TYPE : X_TYPE
$let BY_TYPE = WGRAD ? Y_TYPE : W_TYPE
$let TAPS = FILTER_D * FILTER_H * FILTER_W
$let PARTS = DIRECT ? GROUP_IN : 1
$let PIECES = DIRECT || WGRAD ? 1 : BN
$let OPERANDS = PARTS * PIECES
!filter = memref<${BN}x${GROUP_K}x${TAPS * GROUP_C}x${W_TYPE}, #tile.shared>


$if DIRECT
// A thread has UNIT of a strip's outputs, and all the inputs of their groups.
$let OWN_OUTS = min(UNIT, GROUP_OUT)
$let OWN_GROUPS = UNIT / OWN_OUTS
$let SHARERS = GROUP_OUT / OWN_OUTS
$let LANES = gcd(OUTS / UNIT, 32)
$let STRIP_LANES = 32 / LANES
$let GROUP_WARPS = OUTS / UNIT / LANES
$require OWN_GROUPS * OWN_OUTS == UNIT && SHARERS * OWN_OUTS == GROUP_OUT && BN % OWN_GROUPS == 0 && LANES % SHARERS == 0, "UNIT must share a group's outputs among a power of two of threads"
$require BM * OUTS == 32 * WARPS * UNIT && BM % STRIP_LANES == 0, "each thread must have UNIT outputs of one strip"
$let BY_LANE = "d1 div " + OWN_GROUPS + " mod " + LANES / SHARERS + ", d0 mod " + STRIP_LANES
$let BY_WARP = "d1 div " + BN / GROUP_WARPS + " mod " + GROUP_WARPS + ", d0 div " + STRIP_LANES + " mod " + BM / STRIP_LANES
#outputs_of_threads = #tile.layout<[${BM}, ${BN}, ${GROUP_OUT}], register = [d2 mod ${OWN_OUTS}, d1 mod ${OWN_GROUPS}],
  lane = [d2 div ${OWN_OUTS} mod ${SHARERS}, ${BY_LANE}], warp = [${BY_WARP}]>
#inputs_of_threads = #tile.layout<[${BM}, ${BN}, ${GROUP_IN}], register = [d2 mod ${GROUP_IN}, d1 mod ${OWN_GROUPS}],
  lane = [any ${SHARERS}, ${BY_LANE}], warp = [${BY_WARP}]>
!acc = tensor<${BM}x${BN}x${GROUP_OUT}x${ACC}, #outputs_of_threads>
!pixel = !acc
!factor = !acc
!mask = tensor<${BM}x${BN}x${GROUP_OUT}xi1, #outputs_of_threads>
$let EXTEND = ACC == "i32" ? "arith.extsi" : "arith.extf"

func.func private @unpack_pixel(%channels: tensor<${BM}x${INS}x${IN_TYPE}>) -> (${list("!pixel", 0, PARTS)}) {
  $let GROUPED = "tensor<" + BM + "x" + BN + "x" + GROUP_IN + "x" + ACC + ", #inputs_of_threads>"
  $if IN_TYPE != ACC
  %wide = ${EXTEND} %channels : tensor<${BM}x${INS}x${IN_TYPE}> to tensor<${BM}x${INS}x${ACC}>
  $end
  %groups = tile.reshape ${IN_TYPE == ACC ? "%channels" : "%wide"} : tensor<${BM}x${INS}x${ACC}> -> ${GROUPED}
  $repeat PART to PARTS
  %slice${PART} = tile.slice %groups [0, 0, ${PART}] : ${GROUPED} -> tensor<${BM}x${BN}x1x${ACC}>
  %channel${PART} = tile.reshape %slice${PART} : tensor<${BM}x${BN}x1x${ACC}> -> tensor<${BM}x${BN}x${ACC}>
  %part${PART} = tile.broadcast %channel${PART} dim 2 : tensor<${BM}x${BN}x${ACC}> -> !pixel
  $end
  return ${list("%part*", 0, PARTS)} : ${list("!pixel", 0, PARTS)}
}

$let ROWS_BY = WGRAD ? BM + "x" + OUTS : BN + "x" + GROUP_OUT
func.func private @unpack_factor(%narrow: tensor<${ROWS_BY}x${BY_TYPE}>) -> !factor {
  $if BY_TYPE != ACC
  %wide = ${EXTEND} %narrow : tensor<${ROWS_BY}x${BY_TYPE}> to tensor<${ROWS_BY}x${ACC}>
  $end
  %factor = tile.${WGRAD ? "reshape" : "broadcast"} ${BY_TYPE == ACC ? "%narrow" : "%wide"} ${WGRAD ? "" : "dim 0"} : tensor<${ROWS_BY}x${ACC}> -> !factor
  return %factor : !factor
}

func.func private @multiply(%pixel: !pixel, %factor: !factor, %acc: !acc) -> !acc {
  $if ACC == "i32"
  %product = arith.muli %pixel, %factor : !acc
  %sum = arith.addi %product, %acc : !acc
  $else
  %sum = math.fma %pixel, %factor, %acc : !acc
  $end
  return %sum : !acc
}
$else
// wgrad multiplies every channel by every other, and keeps the pairs of one group.
!acc = tensor<${WGRAD ? OUTS + "x" + INS : BM + "x" + GROUP_OUT}x${ACC}>
!pixel = tensor<${BM}x${INS / PIECES}x${IN_TYPE}>
!factor = tensor<${WGRAD ? BM + "x" + OUTS : GROUP_K + "x" + GROUP_C}x${BY_TYPE}>
!mask = tensor<${BM}x${INS}xi1>

func.func private @multiply(%pixel: !pixel, %factor: !factor, %acc: !acc) -> !acc {
  $let FLIP = DGRAD ? "" : FPROP ? "transpose_b" : "transpose_a"
  %sum = tile.gemm ${WGRAD ? "%factor, %pixel" : "%pixel, %factor"}, %acc {${FLIP}${!TF32 ? "" : DGRAD ? "tf32" : ", tf32"}}
    : ${WGRAD ? "!factor, !pixel" : "!pixel, !factor"}, !acc
  return %sum : !acc
}
$end

$if !WGRAD
func.func private @load_tap(%filter: !filter, %tap: index) -> (${list("!factor", 0, OPERANDS)}) {
  %c0 = arith.constant 0 : index
  %channels = arith.constant ${GROUP_C} : index
  %first = arith.muli %tap, %channels : index
  $repeat N to OPERANDS
  %n${N} = arith.constant ${N} : index
  $if !DIRECT
  %factor${N} = tile.load %filter[%n${N}, %c0, %first] : !filter -> !factor
  $else
  %term${N} = arith.addi %first, %n${N} : index
  %narrow${N} = tile.load %filter[%c0, ${DGRAD ? "%n" + N + ", %first" : "%c0, %term" + N}] dims [0, ${DGRAD ? 2 : 1}] : !filter -> tensor<${ROWS_BY}x${W_TYPE}>
  %factor${N} = call @unpack_factor(%narrow${N}) : (tensor<${ROWS_BY}x${W_TYPE}>) -> !factor
  $end
  $end
  return ${list("%factor*", 0, OPERANDS)} : ${list("!factor", 0, OPERANDS)}
}
$end
$end
