// At stride 1, neighbouring taps read the same pixels, a few places further on.
// So fprop and dgrad can load a tile of pixels once, with a halo, and multiply a
// shifted part of it for each tap along the last HALO axes.
//
// A shift must never lead from one line to real pixels of the next. So the lines
// get further places, whose results are dropped. The padding at the end of one
// line serves as that at the start of the next.

$if FORM == "halo"
$let TAPS_H = HALO > 1 ? FILTER_H : 1
$let REACH_H = (TAPS_H - 1) * DILATION_H
$let REACH_W = (FILTER_W - 1) * DILATION_W
$let GAP_H = min(REACH_H, max(0, FPROP ? REACH_H - min(PAD_H, PAD_AFTER_H) : max(PAD_H, PAD_AFTER_H)))
$let GAP_W = min(REACH_W, max(0, FPROP ? REACH_W - min(PAD_W, PAD_AFTER_W) : max(PAD_W, PAD_AFTER_W)))
$let PITCH = HALO > 1 ? WIDTH + (FPROP ? PAD_W + PAD_AFTER_W - REACH_W : 0) + GAP_W : 0
$let NEEDED = BM + REACH_H * PITCH + REACH_W
// TMA moves a tile in equal boxes of up to 256 rows, and 8 at a time.
$let GRAIN = 8 * ceildiv(NEEDED, 256)
$let LOADED = ceildiv(NEEDED, GRAIN) * GRAIN
$let RESULTS = SWAP ? BN + "x" + BM : BM + "x" + BN
!pixels = memref<${LOADED}x${BK}x${A_TYPE}, #tile.shared>
!shifted = memref<${BM}x${BK}x${A_TYPE}, strided<[${BK}, 1], offset: ?>, #tile.shared>
!filters = memref<${FPROP ? BN + "x" + BK : BK + "x" + BN}x${W_TYPE}, #tile.shared>
!acc = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>
#same = affine_map<(n, d, h, w, c) -> (n, d, h, w, c)>
#further_on = affine_map<(n, d, h, w, c)[H, W] -> (n, d, h + H, w + W, c)>

// The matrices of the convolution by the filter's taps at %tap_h and %tap_w alone.
// Whichever those are, the columns are those of the tap that reads furthest back.
func.func private @view_one_tap(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images,
                                %tap_h: index, %tap_w: index) -> (!x_matrix, !w_matrix, !y_matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %cg = memref.dim %w_images, %c4 : !w_images
  %w_tap = tile.view %w_images sizes (%k, %t, ${HALO > 1 ? "%c1" : "%r"}, %c1, %cg)
    map #further_on[%tap_h, %tap_w] : !w_images -> !w_images

  %gap_h = arith.constant ${GAP_H} : index
  %gap_w = arith.constant ${GAP_W} : index
  %n = memref.dim %${C}_images, %c0 : !${C}_images
  %depth = memref.dim %${C}_images, %c1 : !${C}_images
  %height = memref.dim %${C}_images, %c2 : !${C}_images
  %width = memref.dim %${C}_images, %c3 : !${C}_images
  %channels = memref.dim %${C}_images, %c4 : !${C}_images
  %lines = arith.addi %height, %gap_h : index
  %pitch = arith.addi %width, %gap_w : index
  %${C}_spaced = tile.view %${C}_images sizes (%n, %depth, %lines, %pitch, %channels) map #same : !${C}_images -> !${C}_images

  $if DGRAD
  %back_h = arith.constant ${-REACH_H} : index
  %back_w = arith.constant ${-REACH_W} : index
  %z = memref.dim %y_images, %c1 : !y_images
  %p = memref.dim %y_images, %c2 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %padded_p = arith.subi %p, %back_h : index
  %padded_q = arith.subi %q, %back_w : index
  %y_padded = tile.view %y_images sizes (%n, %z, %padded_p, %padded_q, %k)
    map #further_on[%back_h, %back_w] : !y_images -> !y_images
  $end
  %x_matrix, %w_matrix, %y_matrix =
    call @view_as_matrices(${FPROP ? "%x_images, %w_tap, %y_spaced" : "%x_spaced, %w_tap, %y_padded"}, %c0) : !viewing
  return %x_matrix, %w_matrix, %y_matrix : !x_matrix, !w_matrix, !y_matrix
}

!tapping = (!x_images, !w_images, !y_images, index, index) -> (!x_matrix, !w_matrix, !y_matrix)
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
  %shift_h = arith.constant ${DILATION_H * PITCH} : index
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
        tile.copy %of_tap#1[%group, ${FPROP ? "%j, %at" : "%at, %j"}] to %filters : !w_matrix to !filters
        %down = arith.muli %place_h, %shift_h : index
        %across = arith.muli %place_w, %shift_w : index
        %shift = arith.addi %down, %across : index
        %shifted = memref.subview %pixels[%shift, 0] [${BM}, ${BK}] [1, 1] : !pixels to !shifted
        $if SWAP
        %next = tile.gemm %filters, %shifted, %acc {${FPROP ? "" : "transpose_a, "}transpose_b${TF32 ? ", tf32" : ""}} : !filters, !shifted, !acc
        $else
        %next = tile.gemm %shifted, %filters, %acc {${(FPROP ? "transpose_b" : "") + (FPROP && TF32 ? ", " : "") + (TF32 ? "tf32" : "")}} : !shifted, !filters, !acc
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
