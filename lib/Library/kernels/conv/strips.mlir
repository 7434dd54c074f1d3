// fprop and dgrad of small groups, in strips that are BK places wide. A block
// slides down BM strips of BN groups, with the filter in registers. It reads each
// pixel once, and adds it to every row of outputs that it reaches. Only weights
// and pixels that belong together are multiplied.

$if FORM == "strips" && !WGRAD
// Accumulators count by row, column and piece. A step completes the first ones.
$let ROW = WIDE * PIECES
$let DONE = UP_H * ROW
$let CARRIED = (SLOTS - UP_H) * ROW
$let CARRIED_TYPES = list("!acc", 0, CARRIED)
!storing = (${list("!acc", 0, DONE)}, !outputs, index, index, index) -> ()
!filters = memref<${GROUPS}x${GROUP_K}x${TAPS * GROUP_C}x${W_TYPE}, #tile.view>
#filter_terms = affine_map<(g, k, term) -> (g * ${GROUP_K} + k, term floordiv ${FILTER_H * FILTER_W * GROUP_C},
  term floordiv ${FILTER_W * GROUP_C} mod ${FILTER_H}, term floordiv ${GROUP_C} mod ${FILTER_W}, term mod ${GROUP_C})>

// One store for all, because two would have a barrier between them.
$let LINE_SHAPE = WHOLE_PIXELS ? "1x" + BM + "x" + WIDE * OUTS : WIDE + "x" + BM + "x" + OUTS
$let RESULTS = UP_H + "x" + LINE_SHAPE
func.func private @store_rows(${list("%piece*: !acc", 0, DONE)}, %outputs: !outputs, %step: index, %strip: index, %group: index) {
  $let PIECE_TILE = "tensor<1x1x" + BM + "x" + OUTS / PIECES + "x" + ACC + ">"
  $let PIXEL_TILE = "tensor<1x1x" + BM + "x" + OUTS + "x" + ACC + ">"
  $let LINE_TILE = "tensor<1x" + LINE_SHAPE + "x" + ACC + ">"
  %c0 = arith.constant 0 : index
  %up = arith.constant ${UP_H} : index
  %lag = arith.constant ${LAG} : index
  %channels = arith.constant ${GROUP_OUT} : index
  %ahead = arith.muli %step, %up : index
  %row = arith.subi %ahead, %lag : index
  %first = arith.muli %group, %channels : index
  $repeat N to DONE
  %flat${N} = tile.reshape %piece${N} : !acc -> ${PIECE_TILE}
  $end
  $repeat N to UP_H * WIDE
  %pixel${N} = tile.join ${list("%flat*", N * PIECES, (N + 1) * PIECES)} dim 3 : ${list(PIECE_TILE, 0, PIECES)} -> ${PIXEL_TILE}
  $end
  $repeat N to UP_H
  %line${N} = tile.join ${list("%pixel*", N * WIDE, (N + 1) * WIDE)} dim ${WHOLE_PIXELS ? 3 : 1} : ${list(PIXEL_TILE, 0, WIDE)} -> ${LINE_TILE}
  $end
  %results = tile.join ${list("%line*", 0, UP_H)} dim 0 : ${list(LINE_TILE, 0, UP_H)} -> tensor<${RESULTS}x${ACC}>
  %out = call @round(%results) : (tensor<${RESULTS}x${ACC}>) -> tensor<${RESULTS}x${OUT}>
  tile.store %out, %outputs[%row, ${PLANAR ? "%first, %strip, %c0" : "%c0, %strip, %first"}]
    ${PLANAR && !WHOLE_PIXELS ? "dims [0, 3, 2, 1]" : ""} : tensor<${RESULTS}x${OUT}>, !outputs
  return
}

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  $repeat N to max(2, TAPS): %c${N} = arith.constant ${N} : index
  %silent_steps = arith.constant ${LAG / UP_H} : index
  %zero = arith.constant dense<${ZERO}> : !acc
  %blocks, %strips, %height, %bands = call @count_strips(%${O}_images) : !counting_strips
  %filters = tile.view %w_images map #filter_terms : !w_images -> !filters
  tile.grid (%strip, %band, %group) to (%strips, %bands, ${GROUPS}) step (${BM}, 1, ${BN}) warps ${WARPS} {
    %filter = tile.alloc : !filter
    tile.copy %filters[%group, %c0, %c0] to %filter : !filters to !filter
    $repeat TAP to TAPS
    ${list("%w" + TAP + "_*", 0, OPERANDS)} = func.call @load_tap(%filter, %c${DGRAD ? TAPS - 1 - TAP : TAP})
      : (!filter, index) -> (${list("!factor", 0, OPERANDS)})
    $end
    %inputs, %outputs, %top, %rows, %begin, %end, %steps = func.call @view_band(%${I}_images, %${O}_images, %band) : !viewing_band
    // Padding above the image is skipped for as long as no row is complete.
    %start = arith.minsi %begin, %silent_steps : index
    %stop = arith.maxsi %end, %start : index
    %staged = tile.alloc : !staged_inputs
    $if CARRIED
    ${list("%open*", 0, CARRIED)} = scf.for %step = %start to %stop step %c1
        iter_args(${list("%held* = %zero", 0, CARRIED)}) -> (${CARRIED_TYPES}) {
    $else
    scf.for %step = %start to %stop step %c1 {
    $end
      func.call @stage_inputs(%inputs, %step, %strip, %group, %staged) : (!inputs, index, index, index, !staged_inputs) -> ()
      ${list("%in*", 0, PIXELS)} = func.call @load_pixels(%staged) : (!staged_inputs) -> (${list("!pixel", 0, PIXELS)})
      $repeat N to DONE: %held${CARRIED + N} = arith.constant dense<${ZERO}> : !acc
      // Each accumulator takes the taps that join it to this step's pixels, and ends as %sum0.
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
      %sum${TERMS - 1 - TERM}_${N} = func.call @multiply(%in${AT * OPERANDS + OPERAND}, %w${(T * FILTER_H + FIRST_R + LINE) * FILTER_W + S}_${OPERAND},
        ${TERM ? "%sum" + (TERMS - TERM) + "_" : "%held"}${N}) : (!pixel, !factor, !acc) -> !acc
      $end
      $end
      func.call @store_rows(${list("%sum0_*", 0, DONE)}, %outputs, %step, %strip, %group) : !storing
      scf.yield ${list("%sum0_*", DONE, DONE + CARRIED)} ${CARRIED ? ":" : ""} ${CARRIED_TYPES}
    } {tile.stages = ${STAGES}}

    // Below the image, the rows that are still open only leave.
    $if CARRIED
    %closed:${CARRIED} = scf.for %step = %stop to %steps step %c1
        iter_args(${list("%held* = %open*", 0, CARRIED)}) -> (${CARRIED_TYPES}) {
    $else
    scf.for %step = %stop to %steps step %c1 {
    $end
      $repeat N to DONE: %held${CARRIED + N} = arith.constant dense<${ZERO}> : !acc
      func.call @store_rows(${list("%held*", 0, DONE)}, %outputs, %step, %strip, %group) : !storing
      scf.yield ${list("%held*", DONE, DONE + CARRIED)} ${CARRIED ? ":" : ""} ${CARRIED_TYPES}
    }
  }
  return
}
$end
