// At stride 1, neighbouring taps read the same pixels, a few places further on.
// So a block can load a tile of pixels once, with a halo, and multiply a shifted
// part of it for each tap along the last axis.
//
// A shift must never lead from one line to real pixels of the next. So the lines
// get further places, which read as zero and are not stored. The padding at the end
// of one line serves as that at the start of the next.

$if FORM == "halo"
$let TAPS_H = 1
$let REACH_H = (TAPS_H - 1) * DILATION_H
$let REACH_W = (FILTER_W - 1) * DILATION_W
$let GAP_H = min(REACH_H, max(0, !DGRAD ? REACH_H - min(PAD_H, PAD_AFTER_H) : max(PAD_H, PAD_AFTER_H)))
$let GAP_W = min(REACH_W, max(0, !DGRAD ? REACH_W - min(PAD_W, PAD_AFTER_W) : max(PAD_W, PAD_AFTER_W)))
$let SPACED = DGRAD ? "x" : "y"
!tapping = (!x_images, !w_images, !y_images, index, index) -> (!x_matrix, !w_matrix, !y_matrix)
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
  %w_tap = tile.view %w_images sizes (%k, %t, %r, %c1, %cg)
    map #further_on[%tap_h, %tap_w] : !w_images -> !w_images

  %gap_h = arith.constant ${GAP_H} : index
  %gap_w = arith.constant ${GAP_W} : index
  %n = memref.dim %${SPACED}_images, %c0 : !${SPACED}_images
  %depth = memref.dim %${SPACED}_images, %c1 : !${SPACED}_images
  %height = memref.dim %${SPACED}_images, %c2 : !${SPACED}_images
  %width = memref.dim %${SPACED}_images, %c3 : !${SPACED}_images
  %channels = memref.dim %${SPACED}_images, %c4 : !${SPACED}_images
  %lines = arith.addi %height, %gap_h : index
  %pitch = arith.addi %width, %gap_w : index
  %${SPACED}_spaced = tile.view %${SPACED}_images sizes (%n, %depth, %lines, %pitch, %channels) map #same : !${SPACED}_images -> !${SPACED}_images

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
    call @view_as_matrices(${DGRAD ? "%x_spaced, %w_tap, %y_padded" : "%x_images, %w_tap, %y_spaced"}, %c0) : !viewing
  return %x_matrix, %w_matrix, %y_matrix : !x_matrix, !w_matrix, !y_matrix
}
$end
