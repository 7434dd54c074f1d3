// C = A * B on static sizes, with all that decides its instructions as a
// parameter.
$param TM = 64
$param TN = 64
$param TK = 32
$param M = 0 // By default one tile,
$param N = 0
$param K = 0 // and two steps.
$param T = f16
$param TB = "" // B's type, if it is not A's.
$param ACC = f32
$param LAYOUT = nt
$param TF32 = 0
$param A_IN = shared // Or registers.
$param B_IN = shared
$param WARPS = 4
$param STAGES = 1
$param GEMM = "" // Pins.
$param COPY = ""
$param ALIGN = 16

$let ROWS = M ? M : TM
$let COLUMNS = N ? N : TN
$let DEPTH = K ? K : 2 * TK
$let B = TB == "" ? T : TB
$let FLIP_A = LAYOUT == "tn" || LAYOUT == "tt"
$let FLIP_B = LAYOUT == "nt" || LAYOUT == "tt"
$let A_TILE = (FLIP_A ? TK + "x" + TM : TM + "x" + TK) + "x" + T
$let B_TILE = (FLIP_B ? TN + "x" + TK : TK + "x" + TN) + "x" + B
$let FLIPS = (FLIP_A ? "transpose_a" : "") + (FLIP_A && FLIP_B ? ", " : "") + (FLIP_B ? "transpose_b" : "")
$let FLAGS = FLIPS + (TF32 && FLIPS != "" ? ", " : "") + (TF32 ? "tf32" : "")
$let COPY_PIN = COPY == "" ? "" : "via " + COPY
!a = memref<${FLIP_A ? DEPTH + "x" + ROWS : ROWS + "x" + DEPTH}x${T}>
!b = memref<${FLIP_B ? COLUMNS + "x" + DEPTH : DEPTH + "x" + COLUMNS}x${B}>
!c = memref<${ROWS}x${COLUMNS}x${ACC}>
!a_tile = ${A_IN == "shared" ? "memref<" + A_TILE + ", #tile.shared>" : "tensor<" + A_TILE + ">"}
!b_tile = ${B_IN == "shared" ? "memref<" + B_TILE + ", #tile.shared>" : "tensor<" + B_TILE + ">"}
!acc = tensor<${TM}x${TN}x${ACC}>

func.func @product(%a: !a {tile.align = ${ALIGN}}, %b: !b {tile.align = ${ALIGN}},
                   %c: !c {tile.align = ${ALIGN}}) {
  %c0 = arith.constant 0 : index
  %k = arith.constant ${DEPTH} : index
  %step = arith.constant ${TK} : index
  tile.grid (%i, %j) to (${ROWS}, ${COLUMNS}) step (${TM}, ${TN}) warps ${WARPS} {
    %zero = arith.constant dense<${ACC == "i32" ? "0" : "0.0"}> : !acc
    %sum = scf.for %p = %c0 to %k step %step iter_args(%acc = %zero) -> !acc {
      $if A_IN == "shared"
      %x = tile.alloc : !a_tile
      tile.copy %a[${FLIP_A ? "%p, %i" : "%i, %p"}] to %x ${COPY_PIN} : !a to !a_tile
      $else
      %x = tile.load %a[${FLIP_A ? "%p, %i" : "%i, %p"}] : !a -> !a_tile
      $end
      $if B_IN == "shared"
      %y = tile.alloc : !b_tile
      tile.copy %b[${FLIP_B ? "%j, %p" : "%p, %j"}] to %y ${COPY_PIN} : !b to !b_tile
      $else
      %y = tile.load %b[${FLIP_B ? "%j, %p" : "%p, %j"}] : !b -> !b_tile
      $end
      %next = tile.gemm %x, %y, %acc ${GEMM == "" ? "" : "via " + GEMM}
        {${FLAGS}} : !a_tile, !b_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}}
    tile.store %sum, %c[%i, %j] : !acc, !c
  }
  return
}
