// wgrad in the strips of strips.mlir. The filter's sums stay in registers, beside
// the rows of dy that the present row of x reaches. Each of SPLIT blocks sums its
// share of the bands, and a second launch adds the shares.

$if FORM == "strips" && WGRAD
$let SUMS = TAPS * PARTS
// A share has the weights in the order in which threads hold them.
$let FILTERS = GROUPS * GROUP_K
$let WEIGHTS = TAPS * GROUP_C * FILTERS
$let TAP_OF = "(weight floordiv " + GROUP_C * (DIRECT ? FILTERS : 1) + " mod " + TAPS + ")"
#weights = affine_map<(weight) -> (${DIRECT ? "weight mod " + FILTERS : "weight floordiv " + TAPS * GROUP_C},
  ${TAP_OF} floordiv ${FILTER_H * FILTER_W}, ${TAP_OF} floordiv ${FILTER_W} mod ${FILTER_H}, ${TAP_OF} mod ${FILTER_W},
  weight floordiv ${DIRECT ? FILTERS : 1} mod ${GROUP_C})>
!shares = memref<${SPLIT}x${DIRECT ? SUMS + "x" + FILTERS : FILTERS + "x" + TAPS + "x" + GROUP_C}x${ACC}>
$let SUM_SHAPE = (DIRECT ? BM + "x" + OUTS : OUTS + "x" + INS) + "x" + ACC
!term = tensor<1x${SUM_SHAPE}>
!terms = tensor<${SUMS}x${SUM_SHAPE}>

func.func private @store_share(${list("%sum*: !acc", 0, SUMS)}, %shares: !shares, %share: index, %first: index) {
  %c0 = arith.constant 0 : index
  $repeat SUM to SUMS: %term${SUM} = tile.reshape %sum${SUM} : !acc -> !term
  %terms = tile.join ${list("%term*", 0, SUMS)} dim 0 : ${list("!term", 0, SUMS)} -> !terms
  $if DIRECT
  %totals = tile.reduce <add> %terms dim 1 : !terms -> tensor<${SUMS}x${OUTS}x${ACC}>
  tile.store %totals, %shares[%share, %c0, %first] : tensor<${SUMS}x${OUTS}x${ACC}>, !shares
  $else
  %diagonal = tile.view %shares map affine_map<(tap, k, c)[share, first] ->
    (share, first + k, tap, c - (k floordiv ${GROUP_K}) * ${GROUP_C})>[%share, %first] : !shares -> memref<${SUMS}x${SUM_SHAPE}, #tile.view>
  tile.store %terms, %diagonal : !terms, memref<${SUMS}x${SUM_SHAPE}, #tile.view>
  $end
  return
}

// Each thread loads up to 16 vectors at once.
$let RESULTS = SPLIT <= 16 ? 512 : SPLIT <= 64 ? 128 : 32
func.func private @add_shares(%shares: !shares, %w_images: !w_images) {
  %c0 = arith.constant 0 : index
  %flat = memref.collapse_shape %shares [[0], [1, 2${DIRECT ? "" : ", 3"}]] : !shares into memref<${SPLIT}x${WEIGHTS}x${ACC}>
  %weights = tile.view %w_images map #weights : !w_images -> memref<${WEIGHTS}x${OUT}, #tile.view>
  tile.grid (%first) to (${WEIGHTS}) step (${RESULTS}) {
    %all = tile.load %flat[%c0, %first] : memref<${SPLIT}x${WEIGHTS}x${ACC}> -> tensor<${SPLIT}x${RESULTS}x${ACC}>
    %results = tile.reduce <add> %all dim 0 : tensor<${SPLIT}x${RESULTS}x${ACC}> -> tensor<${RESULTS}x${ACC}>
    %out = func.call @round(%results) : (tensor<${RESULTS}x${ACC}>) -> tensor<${RESULTS}x${OUT}>
    tile.store %out, %weights[%first] : tensor<${RESULTS}x${OUT}>, memref<${WEIGHTS}x${OUT}, #tile.view>
  }
  return
}

!strip_flags = tensor<${BM}xi1>
// Which strips have a place, and whether all are known to.
func.func private @find_place(%place: index, %strip: index, %row: index, %blocks: index, %width: index) -> (!strip_flags, i1) {
  $let NUMBERS = "tensor<" + BM + "xindex>"
  %c0 = arith.constant 0 : index
  %phases = arith.constant ${DILATION_W} : index
  %fold = arith.constant ${FOLD * BK} : index
  %wide = arith.constant ${BK * DILATION_W * max(FOLD, 1)} : index
  %folded = arith.muli %row, %fold : index
  %ahead = arith.addi %folded, %place : index
  // With static sizes, most places need no test.
  %left = arith.remui %width, %wide : index
  %is_whole = arith.cmpi eq, %left, %c0 : index
  %full = arith.divui %left, %phases : index
  %last = arith.constant ${FOLD ? (FOLD - 1) * BK : 0} : index
  %furthest = arith.addi %last, %place : index
  %is_early = arith.cmpi ult, %furthest, %full : index
  %always = arith.ori %is_whole, %is_early : i1
  $repeat N to 5
  %all${N} = tensor.splat ${N == 0 ? "%strip" : N == 1 ? "%phases" : N == 2 ? "%blocks" : N == 3 ? "%ahead" : "%width"} : ${NUMBERS}
  $end
  %places = arith.constant dense<${BK}> : ${NUMBERS}
  %own = tile.iota dim 0 : ${NUMBERS}
  %strips = arith.addi %own, %all0 : ${NUMBERS}
  %phase = arith.remui %strips, %all1 : ${NUMBERS}
  %number = arith.divui %strips, %all1 : ${NUMBERS}
  %block = arith.remui %number, %all2 : ${NUMBERS}
  %start = arith.muli %block, %places : ${NUMBERS}
  %index = arith.addi %start, %all3 : ${NUMBERS}
  %dilated = arith.muli %index, %all1 : ${NUMBERS}
  %column = arith.addi %dilated, %phase : ${NUMBERS}
  %exists = arith.cmpi ult, %column, %all4 : ${NUMBERS}
  return %exists, %always : !strip_flags, i1
}

// Clears x for places past the end of a row: it may be infinite, and dy is zero there.
func.func private @mask(%pixel: !pixel, %exists: !strip_flags, %always: i1) -> !pixel {
  $if DIRECT
  %groups = tile.broadcast %exists dim 1 : tensor<${BM}xi1> -> tensor<${BM}x${BN}xi1>
  %mask = tile.broadcast %groups dim 2 : tensor<${BM}x${BN}xi1> -> !mask
  $else
  %mask = tile.broadcast %exists dim 1 : tensor<${BM}xi1> -> !mask
  $end
  %zero = arith.constant dense<${ZERO}> : !pixel
  %masked = arith.select %mask, %pixel, %zero : !mask, !pixel
  %kept = arith.select %always, %pixel, %masked : !pixel
  return %kept : !pixel
}

!staged_dy = memref<${PLANAR ? OUTS / OUT_CELL : BK}x${BM}x${PLANAR ? BK * OUT_CELL : OUTS}x${Y_TYPE}, #tile.shared>
$let CARRIED = LAG * BK
$let AND = CARRIED ? ", " : ""
$let SUM_TYPES = list("!acc", 0, SUMS)
$let TYPES = SUM_TYPES + AND + list("!factor", 0, CARRIED)
func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  $repeat N to max(4, max(BK * OUT_CELL, SLOTS)): %c${N} = arith.constant ${N} : index
  %channels = arith.constant ${GROUP_K} : index
  %split = arith.constant ${SPLIT} : index
  %bundle = arith.constant ${BM} : index
  %zero = arith.constant dense<${ZERO}> : !acc
  %nothing = arith.constant dense<${ZERO}> : !factor
  %width = memref.dim %y_images, %c3 : !y_images
  %blocks, %strips, %height, %bands = call @count_strips(%y_images) : !counting_strips
  %bundles = arith.ceildivui %strips, %bundle : index
  %items = arith.muli %bundles, %bands : index
  %some_bands = arith.maxui %bands, %c1 : index
  %shares = memref.alloc() : !shares
  tile.grid (%share, %group) to (${SPLIT}, ${GROUPS}) step (1, ${BN}) warps ${WARPS} {
    %first = arith.muli %group, %channels : index
    ${list("%total*", 0, SUMS)} = scf.for %item = %share to %items step %split
        iter_args(${list("%so_far* = %zero", 0, SUMS)}) -> (${SUM_TYPES}) {
      %band = arith.remui %item, %some_bands : index
      %number = arith.divui %item, %some_bands : index
      %strip = arith.muli %number, %bundle : index
      %inputs, %outputs, %top, %rows, %begin, %end, %steps = func.call @view_band(%x_images, %y_images, %band) : !viewing_band
      %staged = tile.alloc : !staged_inputs
      %staged_dy = tile.alloc : !staged_dy
      ${list("%summed*", 0, SUMS + CARRIED)} = scf.for %step = %c0 to %end step %c1
          iter_args(${list("%old_sum* = %so_far*", 0, SUMS)}${AND}${list("%held* = %nothing", 0, CARRIED)}) -> (${TYPES}) {
        func.call @stage_inputs(%inputs, %step, %strip, %group, %staged) : (!inputs, index, index, index, !staged_inputs) -> ()
        tile.copy %outputs[%step, ${PLANAR ? "%first, %strip, %c0" : "%c0, %strip, %first"}] to %staged_dy : !outputs to !staged_dy
        %image_row = arith.addi %top, %step : index
        $repeat P to BK
        %exists${P}, %always${P} = func.call @find_place(%c${P}, %strip, %image_row, %blocks, %width)
          : (index, index, index, index, index) -> (!strip_flags, i1)
        %${DIRECT ? "dy" : "held"}${CARRIED + P} = tile.load %staged_dy[${PLANAR ? "%c0, %c0, %c" + P * OUT_CELL : "%c" + P + ", %c0, %c0"}]
          ${PLANAR && !WHOLE_PIXELS ? "dims [1, 0]" : ""} : !staged_dy -> tensor<${BM}x${OUTS}x${Y_TYPE}>
        $if DIRECT
        %held${CARRIED + P} = func.call @unpack_factor(%dy${CARRIED + P}) : (tensor<${BM}x${OUTS}x${Y_TYPE}>) -> !factor
        $end
        $end
        ${list("%in*", 0, PIXELS)} = func.call @load_pixels(%staged) : (!staged_inputs) -> (${list("!pixel", 0, PIXELS)})

        %oldest = arith.subi %step, %c${LAG} : index
        %is_real = arith.cmpi sge, %step, %begin : index
        $repeat SLOT to SLOTS
        // A row of dy outside the band is zero, and must not meet an infinite x.
        %row${SLOT} = arith.addi %oldest, %c${SLOT} : index
        %is_inside${SLOT} = arith.cmpi ult, %row${SLOT}, %rows : index
        %counts${SLOT} = arith.andi %is_inside${SLOT}, %is_real : i1
        $let FIRST_R = (LAG - SLOT) * DOWN_H
        $repeat T to FILTER_D
        $let FROM = (T * FILTER_H + FIRST_R) * FILTER_W * PARTS
        $let TO = FROM + min(DOWN_H, FILTER_H - FIRST_R) * FILTER_W * PARTS
        ${list("%new_sum*", FROM, TO)} = scf.if %counts${SLOT} -> (${list("!acc", FROM, TO)}) {
          $repeat P to BK
          $repeat N to TO - FROM
          $let AT = (T * LINES + N / PARTS / FILTER_W) * SPAN + P * DOWN_W + N / PARTS % FILTER_W
          %kept${P}_${N} = func.call @mask(%in${AT * PARTS + N % PARTS}, %exists${P}, %always${P}) : (!pixel, !strip_flags, i1) -> !pixel
          %sum${P}_${FROM + N} = func.call @multiply(%kept${P}_${N}, %held${SLOT * BK + P},
            ${P ? "%sum" + (P - 1) + "_" : "%old_sum"}${FROM + N}) : (!pixel, !factor, !acc) -> !acc
          $end
          $end
          scf.yield ${list("%sum" + (BK - 1) + "_*", FROM, TO)} : ${list("!acc", FROM, TO)}
        } else {
          scf.yield ${list("%old_sum*", FROM, TO)} : ${list("!acc", FROM, TO)}
        }
        $end
        $end
        scf.yield ${list("%new_sum*", 0, SUMS)}${AND}${list("%held*", BK, BK + CARRIED)} : ${TYPES}
      } {tile.stages = ${STAGES}}
      scf.yield ${list("%summed*", 0, SUMS)} : ${SUM_TYPES}
    }
    func.call @store_share(${list("%total*", 0, SUMS)}, %shares, %share, %first) : (${SUM_TYPES}, !shares, index, index) -> ()
  }
  call @add_shares(%shares, %w_images) : (!shares, !w_images) -> ()
  return
}
$end
