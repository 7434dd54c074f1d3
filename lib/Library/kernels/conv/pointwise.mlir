// Forms for filters of one tap, whose time goes into memory and not the product.

$if POINTWISE
// Each image is a plain matrix. Where channels come before pixels, UNIT keeps a tile
// from crossing to the next one.
$let PHASES = 1
$let PLACE = RANK == 1 ? "0, 0, p" : RANK == 2 ? "0, p floordiv W, p mod W" : "p floordiv (H * W), p floordiv W mod H, p mod W"
#planes = affine_map<(n, p, c)[H, W] -> (n, ${PLACE}, c)>
#one_row = affine_map<(n, p, c) -> (n, 0, 0, p, c)>
#by_image = affine_map<(g, pixel, c)[P] -> (pixel floordiv P, pixel mod P, c)>
#only_tap = affine_map<(g, k, c) -> (k, 0, 0, 0, c)>
!x_planes = memref<?x?x?x${X_TYPE}, #tile.view>
!y_planes = memref<?x?x?x${Y_TYPE}, #tile.view>

func.func private @view_as_matrices(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images,
                                    %phase: index) -> (!x_matrix, !w_matrix, !y_matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %c = memref.dim %x_images, %c4 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %z = memref.dim %y_images, %c1 : !y_images
  %p = memref.dim %y_images, %c2 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %lines = arith.muli %z, %p : index
  %plane = arith.muli %lines, %q : index
  %unit = arith.constant ${UNIT} : index
  %padded = call @round_up(%plane, %unit) : !rounding_up
  %pixels = arith.muli %n, %padded : index
  %x_planes = tile.view %x_images sizes (%n, %plane, %c) map ${SAMPLES ? "#one_row" : "#planes[%p, %q]"} : !x_images -> !x_planes
  %y_planes = tile.view %y_images sizes (%n, %plane, %k) map #planes[%p, %q] : !y_images -> !y_planes
  %x_matrix = tile.view %x_planes sizes (%pixels, %c) map #by_image[%padded] : !x_planes -> !x_matrix
  %w_matrix = tile.view %w_images sizes (%k, %c) map #only_tap : !w_images -> !w_matrix
  %y_matrix = tile.view %y_planes sizes (%pixels, %k) map #by_image[%padded] : !y_planes -> !y_matrix
  return %x_matrix, %w_matrix, %y_matrix : !x_matrix, !w_matrix, !y_matrix
}
$end

$if SAMPLES
// At a stride, the product works on a copy of the pixels that the filter meets, as one
// row for each image and channel.
#stored_rows = affine_map<(n, d, h, w, c) -> (n, c, w)>
#sampled = affine_map<(n, d, h, w, c) -> (n, d * ${STRIDE_D}, h * ${STRIDE_H}, w * ${STRIDE_W}, c)>
// A pixel between those lies outside an axis of size 1, and so reads as zero.
#spread = affine_map<(n, d, h, w, c)[P, Q] -> (
  n, 0, d mod ${STRIDE_D} + h mod ${STRIDE_H} + w mod ${STRIDE_W},
  (d floordiv ${STRIDE_D} * P + h floordiv ${STRIDE_H}) * Q + w floordiv ${STRIDE_W}, c)>
!x_pitched = memref<?x?x?x${X_TYPE}>
!x_rows = memref<?x?x?x${X_TYPE}, strided<[?, ?, 1]>>

func.func private @copy_planes(%from: !x_planes, %to: !x_planes) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = memref.dim %to, %c0 : !x_planes
  %plane = memref.dim %to, %c1 : !x_planes
  %c = memref.dim %to, %c2 : !x_planes
  tile.grid (%image, %j, %i) to (%n, %c, %plane) step (1, 64, 64) {
    tile.copy %from[%image, %i, %j] to %to[%image, %i, %j] shape [64, 64] : !x_planes to !x_planes
  }
  return
}

func.func private @convolve_samples(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %c = memref.dim %x_images, %c4 : !x_images
  %z = memref.dim %y_images, %c1 : !y_images
  %p = memref.dim %y_images, %c2 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %lines = arith.muli %z, %p : index
  %plane = arith.muli %lines, %q : index
  %vector = arith.constant ${128 / bits(X_TYPE)} : index
  %pitch = call @round_up(%plane, %vector) : !rounding_up
  %pitched = memref.alloc(%n, %c, %pitch) : !x_pitched
  %rows = memref.subview %pitched[0, 0, 0] [%n, %c, %plane] [1, 1, 1] : !x_pitched to !x_rows
  %samples = tile.view %rows sizes (%n, %c1, %c1, %plane, %c) map #stored_rows : !x_rows -> !x_images
  $if !DGRAD
  %met = tile.view %x_images sizes (%n, %z, %p, %q, %c) map #sampled : !x_images -> !x_images
  %from = tile.view %met sizes (%n, %plane, %c) map #planes[%p, %q] : !x_images -> !x_planes
  %to = tile.view %samples sizes (%n, %plane, %c) map #one_row : !x_images -> !x_planes
  call @copy_planes(%from, %to) : (!x_planes, !x_planes) -> ()
  $end
  call @convolve(%samples, %w_images, %y_images) : (!x_images, !w_images, !y_images) -> ()
  $if DGRAD
  %depth = memref.dim %x_images, %c1 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %width = memref.dim %x_images, %c3 : !x_images
  %x_lines = arith.muli %depth, %height : index
  %x_plane = arith.muli %x_lines, %width : index
  %spread = tile.view %samples sizes (%n, %depth, %height, %width, %c) map #spread[%p, %q] : !x_images -> !x_images
  %from = tile.view %spread sizes (%n, %x_plane, %c) map #planes[%height, %width] : !x_images -> !x_planes
  %to = tile.view %x_images sizes (%n, %x_plane, %c) map #planes[%height, %width] : !x_images -> !x_planes
  call @copy_planes(%from, %to) : (!x_planes, !x_planes) -> ()
  $end
  return
}
$end
