// Small groups, in strips that are BK places wide. A block slides down BM strips
// of BN groups, with the filter in registers. It reads each pixel once, and uses
// it for every tap. Only weights and pixels that belong together are multiplied.
//
// This file has the walk, and strip_products.mlir the arithmetic.

$if FORM == "strips"
$require (STRIDE_H == 1 || DILATION_H == 1) && (STRIDE_W == 1 || DILATION_W == 1), "an axis of a strip has a stride or a dilation"
$require !DGRAD || STRIDE_D == 1, "strips of dgrad have no stride in depth"
// Along each axis, tap t of output i reads input (i * DOWN + t - SKIP) / UP, if
// that is whole. Inputs count from START, and dgrad's taps count backwards.
// Pixels that are a dilation apart make an image of their own.
$let DOWN_D = DGRAD ? 1 : STRIDE_D
$let DOWN_H = DGRAD ? 1 : STRIDE_H
$let DOWN_W = DGRAD ? 1 : STRIDE_W
$let UP_H = STRIDE_H / DOWN_H
$let UP_W = STRIDE_W / DOWN_W
$let START_D = DGRAD ? PAD_D - (FILTER_D - 1) * DILATION_D : -PAD_D
$let REACH_H = DGRAD ? PAD_H - (FILTER_H - 1) * DILATION_H : -PAD_H
$let REACH_W = DGRAD ? PAD_W - (FILTER_W - 1) * DILATION_W : -PAD_W
// Rows start one earlier if no tap reaches the first output.
$let START_H = ceildiv(REACH_H, UP_H) - (ceildiv(REACH_H, UP_H) * UP_H - REACH_H >= FILTER_H)
$let START_W = ceildiv(REACH_W, UP_W)
$let SKIP_H = START_H * UP_H - REACH_H
$let SKIP_W = START_W * UP_W - REACH_W
// A step reads LINES rows of SPAN pixels in each plane. They reach SLOTS rows
// of WIDE outputs, from LAG rows back, and complete the first UP_H.
$let LINES = min(DOWN_H, FILTER_H)
$let WIDE = BK * UP_W
$let SPAN = ((WIDE - 1) * DOWN_W + FILTER_W - 1 - SKIP_W) / UP_W + 1
$let LAG = (FILTER_H - 1 - SKIP_H) / DOWN_H
$let SLOTS = max((FILTER_H - 1) / DOWN_H + 1, UP_H)
$let ROW = WIDE * PIECES
$let DONE = UP_H * ROW
// A signal has no rows, so it is folded into rows of this many strips.
$let FOLD = RANK == 1 ? ceildiv(BM, DILATION_W) : 0
// In NCHW a strip's pixels are neighbours, and are staged in whole words.
$let WORD = NCHW && DILATION_W == 1 ? gcd(BK * DOWN_W, ceildiv(32, bits(IN_TYPE))) : 1
$let LEAD = (START_W % WORD + WORD) % WORD
$let STAGED = ceildiv(LEAD + SPAN, WORD) * WORD

$let STRIP = "strip floordiv (Z * BLOCKS * " + DILATION_W + ")"
$let PLANE = "(strip floordiv (BLOCKS * " + DILATION_W + ") mod Z)"
$let BLOCK = "(strip floordiv " + DILATION_W + " mod BLOCKS + (top + row) * " + FOLD + ")"
#inputs = affine_map<(t, row, ${NCHW ? "c, strip, j" : "j, strip, c"})[Z, BLOCKS, top, phase] -> (
  ${STRIP}, ${PLANE} * ${DOWN_D} + t * ${DILATION_D} + ${START_D},
  ${FOLD ? 0 : "(top + row) * " + DILATION_H + " + phase + " + START_H},
  (${BLOCK} * ${BK * DOWN_W} + j) * ${DILATION_W} + strip mod ${DILATION_W} + ${START_W - LEAD}, c)>
#outputs = affine_map<(row, ${NCHW ? "c, strip, i" : "i, strip, c"})[Z, BLOCKS, top, phase] -> (
  ${STRIP}, ${PLANE}, ${FOLD ? 0 : "(top + row) * " + DILATION_H + " + phase"},
  (${BLOCK} * ${WIDE} + i) * ${DILATION_W} + strip mod ${DILATION_W}, c)>
$let I = DGRAD ? "y" : "x"  // What the taps read, and what has the places.
$let O = DGRAD ? "x" : "y"
!inputs = memref<${FILTER_D}x?x?x?x?x${IN_TYPE}, #tile.view>
!outputs = memref<?x?x?x?x${DGRAD ? X_TYPE : Y_TYPE}, #tile.view>
$if NCHW
// An odd number of words from strip to strip spreads the lanes over all banks.
$let PER_WORD = ceildiv(32, bits(IN_TYPE))
#staged_inputs = #tile.layout<[${FILTER_D}, ${LINES}, ${INS}, ${BM}, ${STAGED}], offset = [
  d4 mod ${(ceildiv(STAGED, PER_WORD) / 2 * 2 + 1) * PER_WORD}, d3 mod ${BM}, d2 mod ${INS}, d1 mod ${LINES}, d0 mod ${FILTER_D}]>
!staged_inputs = memref<${FILTER_D}x${LINES}x${INS}x${BM}x${STAGED}x${IN_TYPE}, #tile.shared<#staged_inputs>>
!staged_outputs = memref<${OUTS}x${BM}x${WIDE}x${Y_TYPE}, #tile.shared>
$else
!staged_inputs = memref<${FILTER_D}x${LINES}x${SPAN}x${BM}x${INS}x${IN_TYPE}, #tile.shared>
!staged_outputs = memref<${WIDE}x${BM}x${OUTS}x${Y_TYPE}, #tile.shared>
$end
!counting_strips = (!${O}_images) -> (index, index, index, index)

// The strips across one image and in all, the rows, and the bands of SLIDE steps.
func.func private @count_strips(%out: !${O}_images) -> (index, index, index, index) {
  $repeat AXIS to 4
  %axis${AXIS} = arith.constant ${AXIS} : index
  %size${AXIS} = memref.dim %out, %axis${AXIS} : !${O}_images
  $end
  %dilation_h = arith.constant ${DILATION_H} : index
  %dilation_w = arith.constant ${DILATION_W} : index
  %wide = arith.constant ${WIDE * DILATION_W * max(FOLD, 1)} : index
  %high = arith.constant ${SLIDE * UP_H * DILATION_H} : index
  $if FOLD
  %blocks = arith.constant ${FOLD} : index
  %height = arith.ceildivui %size3, %wide : index
  $else
  %blocks = arith.ceildivui %size3, %wide : index
  %height = memref.dim %out, %axis2 : !${O}_images
  $end
  %planes = arith.muli %size0, %size1 : index
  %across = arith.muli %blocks, %dilation_w : index
  %strips = arith.muli %planes, %across : index
  %in_phase = arith.ceildivui %height, %high : index
  %bands = arith.muli %in_phase, %dilation_h : index
  return %blocks, %strips, %height, %bands : index, index, index, index
}

// Those of a band's steps that read more than padding.
func.func private @find_real_steps(%top_line: index, %phase: index, %steps: index, %height: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  $if FOLD
  return %c0, %steps : index, index
  $else
  %dilation = arith.constant ${DILATION_H} : index
  %advance = arith.constant ${DOWN_H * DILATION_H} : index
  %before = arith.constant ${-START_H} : index
  %more_lines = arith.constant ${LINES - 1} : index
  %dilated = arith.muli %top_line, %dilation : index
  %top = arith.addi %dilated, %phase : index
  %to_image = arith.subi %before, %top : index
  %distance0 = arith.subi %to_image, %more_lines : index
  %distance1 = arith.addi %to_image, %height : index
  $repeat N to 2
  %ahead${N} = arith.maxsi %distance${N}, %c0 : index
  %count${N} = arith.ceildivui %ahead${N}, %advance : index
  %step${N} = arith.minsi %count${N}, %steps : index
  $end
  return %step0, %step1 : index, index
  $end
}

$if WGRAD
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
$else
$let RESULTS = UP_H + "x" + WIDE + "x" + BM + "x" + OUTS
func.func private @store_rows(${list("%piece*: !acc", 0, DONE)}, %outputs: !outputs, %row: index, %strip: index, %first: index) {
  $let PIECE_TILE = "tensor<1x1x" + BM + "x" + OUTS / PIECES + "x" + ACC + ">"
  $let PIXEL_TILE = "tensor<1x1x" + BM + "x" + OUTS + "x" + ACC + ">"
  $let LINE_TILE = "tensor<1x" + WIDE + "x" + BM + "x" + OUTS + "x" + ACC + ">"
  %c0 = arith.constant 0 : index
  $repeat N to DONE
  %flat${N} = tile.reshape %piece${N} : !acc -> ${PIECE_TILE}
  $end
  $repeat N to UP_H * WIDE
  %pixel${N} = tile.join ${list("%flat*", N * PIECES, (N + 1) * PIECES)} dim 3 : ${list(PIECE_TILE, 0, PIECES)} -> ${PIXEL_TILE}
  $end
  $repeat N to UP_H
  %line${N} = tile.join ${list("%pixel*", N * WIDE, (N + 1) * WIDE)} dim 1 : ${list(PIXEL_TILE, 0, WIDE)} -> ${LINE_TILE}
  $end
  %results = tile.join ${list("%line*", 0, UP_H)} dim 0 : ${list(LINE_TILE, 0, UP_H)} -> tensor<${RESULTS}x${ACC}>
  %out = call @round(%results) : (tensor<${RESULTS}x${ACC}>) -> tensor<${RESULTS}x${OUT}>
  tile.store %out, %outputs[%row, ${NCHW ? "%first, %strip, %c0] dims [0, 3, 2, 1]" : "%c0, %strip, %first]"} : tensor<${RESULTS}x${OUT}>, !outputs
  return
}
$end

// The walk carries accumulators for rows of outputs, or in wgrad rows of dy.
$let CARRIED = (SLOTS - UP_H) * ROW
$let HELD = WGRAD ? "!factor" : "!acc"
$let SUM_TYPES = WGRAD ? list("!acc", 0, SUMS) : ""
$let STORING = "(" + list("!acc", 0, DONE) + ", !outputs, index, index, index) -> ()"
$let AND = WGRAD && CARRIED ? ", " : ""
func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  $repeat N to max(max(5, TAPS), max(max(STAGED, WIDE), SLOTS) + 1)
  %c${N} = arith.constant ${N} : index
  $end
  %depth = memref.dim %${O}_images, %c1 : !${O}_images
  %width = memref.dim %${O}_images, %c3 : !${O}_images
  %in_height = memref.dim %${I}_images, %c2 : !${I}_images
  %blocks, %strips, %height, %bands = call @count_strips(%${O}_images) : !counting_strips
  %ins = arith.constant ${GROUPS * GROUP_IN} : index
  %outs = arith.constant ${GROUPS * GROUP_OUT} : index
  %group_in = arith.constant ${GROUP_IN} : index
  %group_out = arith.constant ${GROUP_OUT} : index
  %dilation = arith.constant ${DILATION_H} : index
  %up = arith.constant ${UP_H} : index
  %down = arith.constant ${DOWN_H} : index
  %lag = arith.constant ${LAG} : index
  %slide = arith.constant ${SLIDE} : index
  %band_rows = arith.constant ${SLIDE * UP_H} : index
  %band_lines = arith.constant ${(SLIDE + LAG + 1) * DOWN_H} : index
  %zero = arith.constant dense<${ZERO}> : !acc
  %nothing = arith.constant dense<${ZERO}> : ${HELD}
  $if WGRAD
  // Each of SPLIT blocks sums its share of the bands, and a second launch adds the shares.
  %shares = memref.alloc() : !shares
  %split = arith.constant ${SPLIT} : index
  %bundle = arith.constant ${BM} : index
  %bundles = arith.ceildivui %strips, %bundle : index
  %items = arith.muli %bundles, %bands : index
  %some_bands = arith.maxui %bands, %c1 : index
  tile.grid (%share, %group) to (${SPLIT}, ${GROUPS}) step (1, ${BN}) warps ${WARPS} {
  $else
  $let FILTERS = "memref<" + GROUPS + "x" + GROUP_K + "x" + TAPS * GROUP_C + "x" + W_TYPE + ", #tile.view>"
  %filters = tile.view %w_images map affine_map<(g, k, term) -> (g * ${GROUP_K} + k, term floordiv ${FILTER_H * FILTER_W * GROUP_C},
    term floordiv ${FILTER_W * GROUP_C} mod ${FILTER_H}, term floordiv ${GROUP_C} mod ${FILTER_W}, term mod ${GROUP_C})> : !w_images -> ${FILTERS}
  tile.grid (%strip, %band, %group) to (%strips, %bands, ${GROUPS}) step (${BM}, 1, ${BN}) warps ${WARPS} {
  $end
    %first_in = arith.muli %group, %group_in : index
    %first_out = arith.muli %group, %group_out : index
    $if WGRAD
    ${list("%total*", 0, SUMS)} = scf.for %item = %share to %items step %split iter_args(${list("%so_far* = %zero", 0, SUMS)}) -> (${SUM_TYPES}) {
    %band = arith.remui %item, %some_bands : index
    %bundle_number = arith.divui %item, %some_bands : index
    %strip = arith.muli %bundle_number, %bundle : index
    %staged_dy = tile.alloc : !staged_outputs
    $else
    %filter = tile.alloc : !filter
    tile.copy %filters[%group, %c0, %c0] to %filter : ${FILTERS} to !filter
    $repeat TAP to TAPS
    ${list("%w" + TAP + "_*", 0, OPERANDS)} = func.call @load_tap(%filter, %c${DGRAD ? TAPS - 1 - TAP : TAP}) : (!filter, index) -> (${list("!factor", 0, OPERANDS)})
    $end
    $end
    %phase = arith.remui %band, %dilation : index
    %number = arith.divui %band, %dilation : index
    %first_step = arith.muli %number, %slide : index
    %top = arith.muli %first_step, %up : index
    %top_line = arith.muli %first_step, %down : index
    %below_phase = arith.subi %height, %phase : index
    %in_phase = arith.ceildivsi %below_phase, %dilation : index
    %left = arith.subi %in_phase, %top : index
    %some = arith.maxsi %left, %c0 : index
    %rows = arith.minsi %some, %band_rows : index
    %lagging = arith.addi %rows, %lag : index
    %steps = arith.ceildivui %lagging, %up : index
    %inputs = tile.view %${I}_images sizes (%band_lines, ${NCHW ? "%ins, %strips, %c" + STAGED : "%c" + STAGED + ", %strips, %ins"})
      map #inputs[%depth, %blocks, %top_line, %phase] : !${I}_images -> !inputs
    %outputs = tile.view %${O}_images sizes (%rows, ${NCHW ? "%outs, %strips, %c" + WIDE : "%c" + WIDE + ", %strips, %outs"})
      map #outputs[%depth, %blocks, %top, %phase] : !${O}_images -> !outputs
    %staged = tile.alloc : !staged_inputs
    %begin, %end = func.call @find_real_steps(%top_line, %phase, %steps, %in_height) : (index, index, index, index) -> (index, index)
    $if !WGRAD
    %silent_steps = arith.constant ${LAG / UP_H} : index
    %start = arith.minsi %begin, %silent_steps : index
    %stop = arith.maxsi %end, %start : index
    $end

    ${WGRAD ? list("%summed*", 0, SUMS) : ""}${AND}${list("%open*", 0, CARRIED)}${WGRAD || CARRIED ? " = " : ""}scf.for %step = ${WGRAD ? "%c0 to %end" : "%start to %stop"} step %c1
    $if WGRAD || CARRIED
        iter_args(${WGRAD ? list("%old_sum* = %so_far*", 0, SUMS) : ""}${AND}${list("%held* = %nothing", 0, CARRIED)})
        -> (${SUM_TYPES}${AND}${list(HELD, 0, CARRIED)})
    $end
    {
      %line = arith.muli %step, %down : index
      tile.copy %inputs[%c0, %line, ${NCHW ? "%first_in, %strip, %c0" : "%c0, %strip, %first_in"}] to %staged : !inputs to !staged_inputs
      $if WGRAD
      tile.copy %outputs[%step, ${NCHW ? "%first_out, %strip, %c0" : "%c0, %strip, %first_out"}] to %staged_dy : !outputs to !staged_outputs
      %image_row = arith.addi %top, %step : index
      $repeat P to BK
      %exists${P}, %always${P} = func.call @find_place(%c${P}, %strip, %image_row, %blocks, %width) : (index, index, index, index, index) -> (!strip_flags, i1)
      $end
      $end
      $repeat N to DONE
      $let COLUMN = NCHW ? "%c0, %c0, %c" + N + "] dims [1, 0]" : "%c" + N + ", %c0, %c0]"
      $if !WGRAD
      %held${CARRIED + N} = arith.constant dense<${ZERO}> : !acc
      $elif DIRECT
      %dy${N} = tile.load %staged_dy[${COLUMN} : !staged_outputs -> tensor<${ROWS_BY}x${Y_TYPE}>
      %held${CARRIED + N} = func.call @unpack_factor(%dy${N}) : (tensor<${ROWS_BY}x${Y_TYPE}>) -> !factor
      $else
      %held${CARRIED + N} = tile.load %staged_dy[${COLUMN} : !staged_outputs -> !factor
      $end
      $end
      $repeat PIECE to PIECES
      %piece${PIECE} = arith.constant ${PIECE * GROUP_IN} : index
      $repeat N to FILTER_D * LINES * SPAN
      $let COLUMN = "%c" + (LEAD + N % SPAN)
      $let PLACE = "%c" + N / SPAN / LINES + ", %c" + N / SPAN % LINES + ", " + (NCHW ? "%piece" + PIECE + ", %c0, " + COLUMN + "] dims [3, 2]" : COLUMN + ", %c0, %piece" + PIECE + "]")
      $if DIRECT
      %channels${N} = tile.load %staged[${PLACE} : !staged_inputs -> tensor<${BM}x${INS}x${IN_TYPE}>
      ${list("%in" + N + "_*", 0, PARTS)} = func.call @unpack_pixel(%channels${N}) : (tensor<${BM}x${INS}x${IN_TYPE}>) -> (${list("!pixel", 0, PARTS)})
      $else
      %in${N}_${PIECE} = tile.load %staged[${PLACE} : !staged_inputs -> !pixel
      $end
      $end
      $end

      %ahead = arith.muli %step, %up : index
      %oldest = arith.subi %ahead, %lag : index
      $if WGRAD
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
        %kept${P}_${N} = func.call @mask(%in${AT}_${N % PARTS}, %exists${P}, %always${P}) : (!pixel, !strip_flags, i1) -> !pixel
        %sum${P}_${FROM + N} = func.call @multiply(%kept${P}_${N}, %held${SLOT * ROW + P},
          ${P ? "%sum" + (P - 1) + "_" : "%old_sum"}${FROM + N}) : (!pixel, !factor, !acc) -> !acc
        $end
        $end
        scf.yield ${list("%sum" + (BK - 1) + "_*", FROM, TO)} : ${list("!acc", FROM, TO)}
      } else {
        scf.yield ${list("%old_sum*", FROM, TO)} : ${list("!acc", FROM, TO)}
      }
      $end
      $end
      $else
      $repeat N to DONE + CARRIED
      $let FIRST_R = SKIP_H + (LAG - N / ROW) * DOWN_H
      $let COUNT_R = FIRST_R < 0 ? 0 : min(DOWN_H, FILTER_H - FIRST_R)
      $let COLUMN = N % ROW / PIECES
      $let FIRST_S = (SKIP_W + COLUMN * (UP_W - 1)) % UP_W
      $let COUNT_S = ceildiv(FILTER_W - FIRST_S, UP_W)
      $let TERMS = FILTER_D * COUNT_R * COUNT_S * PARTS
      $if TERMS == 0
      %sum0_${N} = arith.constant dense<${ZERO}> : !acc
      $end
      $repeat TERM to TERMS
      $let OPERAND = TERM % PARTS + N % PIECES
      $let S = FIRST_S + TERM / PARTS % COUNT_S * UP_W
      $let LINE = TERM / PARTS / COUNT_S % COUNT_R
      $let T = TERM / PARTS / COUNT_S / COUNT_R
      $let AT = (T * LINES + LINE) * SPAN + (COLUMN * DOWN_W + S - SKIP_W) / UP_W
      %sum${TERMS - 1 - TERM}_${N} = func.call @multiply(%in${AT}_${OPERAND}, %w${(T * FILTER_H + FIRST_R + LINE) * FILTER_W + S}_${OPERAND},
        ${TERM ? "%sum" + (TERMS - TERM) + "_" : "%held"}${N}) : (!pixel, !factor, !acc) -> !acc
      $end
      $end
      func.call @store_rows(${list("%sum0_*", 0, DONE)}, %outputs, %oldest, %strip, %first_out) : ${STORING}
      $end
      $if WGRAD || CARRIED
      scf.yield ${WGRAD ? list("%new_sum*", 0, SUMS) : ""}${AND}${list(WGRAD ? "%held*" : "%sum0_*", DONE, DONE + CARRIED)}
        : ${SUM_TYPES}${AND}${list(HELD, 0, CARRIED)}
      $end
    } {tile.stages = ${STAGES}}
    $if WGRAD
    scf.yield ${list("%summed*", 0, SUMS)} : ${SUM_TYPES}
    }
    func.call @store_shares(${list("%total*", 0, SUMS)}, %shares, %share, %first_out) : (${SUM_TYPES}, !shares, index, index) -> ()
    $else
    // Below the image, the rows that are still open only leave.
    ${list("%closed*", 0, CARRIED)}${CARRIED ? " = " : ""}scf.for %step = %stop to %steps step %c1
    $if CARRIED
        iter_args(${list("%held* = %open*", 0, CARRIED)}) -> (${list("!acc", 0, CARRIED)})
    $end
    {
      $repeat N to DONE: %held${CARRIED + N} = arith.constant dense<${ZERO}> : !acc
      %ahead = arith.muli %step, %up : index
      %oldest = arith.subi %ahead, %lag : index
      func.call @store_rows(${list("%held*", 0, DONE)}, %outputs, %oldest, %strip, %first_out) : ${STORING}
      scf.yield ${list("%held*", DONE, DONE + CARRIED)} ${CARRIED ? ":" : ""} ${list("!acc", 0, CARRIED)}
    }
    $end
  }
  $if WGRAD
  $let TOGETHER = min(GROUP_C, ceildiv(64, SPLIT))
  $let RESULTS = TOGETHER + "x32"
  $let TERMS_VIEW = "memref<" + TAPS + "x" + GROUP_C + "x" + GROUPS * GROUP_K + "x" + OUT + ", #tile.view>"
  %terms = tile.view %w_images map affine_map<(tap, c, k) ->
    (k, tap floordiv ${FILTER_H * FILTER_W}, tap floordiv ${FILTER_W} mod ${FILTER_H}, tap mod ${FILTER_W}, c)> : !w_images -> ${TERMS_VIEW}
  tile.grid (%tap, %c, %k) to (${TAPS}, ${GROUP_C}, ${GROUPS * GROUP_K}) step (1, ${TOGETHER}, 32) {
    %all = tile.load %shares[%c0, %tap, %c, %k] dims [0, 2, 3] : !shares -> tensor<${SPLIT}x${RESULTS}x${ACC}>
    %results = tile.reduce <add> %all dim 0 : tensor<${SPLIT}x${RESULTS}x${ACC}> -> tensor<${RESULTS}x${ACC}>
    %out = func.call @round(%results) : (tensor<${RESULTS}x${ACC}>) -> tensor<${RESULTS}x${OUT}>
    tile.store %out, %terms[%tap, %c, %k] : tensor<${RESULTS}x${OUT}>, ${TERMS_VIEW}
  }
  $end
  return
}
$end
