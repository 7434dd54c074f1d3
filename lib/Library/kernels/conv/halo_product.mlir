// Fprop and dgrad with a halo. Each step along the sum loads one tile of pixels, and
// then a tile of the filter for each tap.

$if FORM == "halo"
$let NEEDED = BM + REACH_W
// TMA moves a tile in equal boxes of up to 256 rows, and 8 at a time.
$let GRAIN = 8 * ceildiv(NEEDED, 256)
$let LOADED = ceildiv(NEEDED, GRAIN) * GRAIN
$let RESULTS = SWAP ? BN + "x" + BM : BM + "x" + BN
!pixels = memref<${LOADED}x${BK}x${A_TYPE}, #tile.shared>
!shifted = memref<${BM}x${BK}x${A_TYPE}, strided<[${BK}, 1], offset: ?>, #tile.shared>
!filters = memref<${B_SHAPE}x${W_TYPE}, #tile.shared>
!acc = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %x_matrix, %w_matrix, %y_matrix = call @view_one_tap(%x_images, %w_images, %y_images, %c0, %c0) : !tapping
  %rows = memref.dim %${C}_matrix, %c1 : !${C}_matrix
  %columns = memref.dim %${C}_matrix, %c2 : !${C}_matrix
  %terms = memref.dim %${A}_matrix, %c2 : !${A}_matrix
  %step = arith.constant ${BK} : index
  %taps = arith.constant ${TAPS_H * FILTER_W} : index
  %last_tap = arith.constant ${TAPS_H * FILTER_W - 1} : index
  %taps_w = arith.constant ${FILTER_W} : index
  %shift_h = arith.constant 0 : index
  %shift_w = arith.constant ${DILATION_W} : index
  %zero = arith.constant dense<${ZERO}> : !acc
  tile.grid (%group, %i, %j) to (${GROUPS}, %rows, %columns) step (1, ${BM}, ${BN}) warps ${WARPS} {
    %pixels = tile.alloc : !pixels
    %filters = tile.alloc : !filters
    %sum = scf.for %at = %c0 to %terms step %step iter_args(%so_far = %zero) -> (!acc) {
      tile.copy %${A}_matrix[%group, %i, %at] to %pixels : !${A}_matrix to !pixels
      %more = scf.for %place = %c0 to %taps step %c1 iter_args(%acc = %so_far) -> (!acc) {
        %place_h = arith.divui %place, %taps_w : index
        %place_w = arith.remui %place, %taps_w : index
        $if DGRAD
        %tap = arith.subi %last_tap, %place : index
        %tap_h = arith.divui %tap, %taps_w : index
        %tap_w = arith.remui %tap, %taps_w : index
        $end
        %of_tap:3 = func.call @view_one_tap(%x_images, %w_images, %y_images, ${FPROP ? "%place_h, %place_w" : "%tap_h, %tap_w"}) : !tapping
        tile.copy %of_tap#1${B_WINDOW} to %filters : !w_matrix to !filters
        %down = arith.muli %place_h, %shift_h : index
        %across = arith.muli %place_w, %shift_w : index
        %shift = arith.addi %down, %across : index
        %shifted = memref.subview %pixels[%shift, 0] [${BM}, ${BK}] [1, 1] : !pixels to !shifted
        $if SWAP
        %next = tile.gemm %filters, %shifted, %acc {${FLAGS}} : !filters, !shifted, !acc
        $else
        %next = tile.gemm %shifted, %filters, %acc {${FLAGS}} : !shifted, !filters, !acc
        $end
        scf.yield %next : !acc
      } {tile.stages = ${STAGES}}
      scf.yield %more : !acc
    } {tile.stages = 2}
    %out = func.call @round(%sum) : (!acc) -> !out
    tile.store %out, %${C}_matrix[%group, %i, %j]${SWAP ? " dims [2, 1]" : ""} : !out, !${C}_matrix
  }
  return
}
$end
