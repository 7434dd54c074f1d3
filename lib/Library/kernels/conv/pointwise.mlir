// Forms for filters of one tap, whose time goes into memory and not the product.

$if POINTWISE
// Each image is a plain matrix. Where channels come before pixels, UNIT keeps a tile
// from crossing to the next one.
$let PHASES = 1
$let PLACE = RANK == 1 ? "0, 0, p" : RANK == 2 ? "0, p floordiv W, p mod W" : "p floordiv (H * W), p floordiv W mod H, p mod W"
#planes = affine_map<(n, p, c)[H, W] -> (n, ${PLACE}, c)>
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
  %x_planes = tile.view %x_images sizes (%n, %plane, %c) map #planes[%p, %q] : !x_images -> !x_planes
  %y_planes = tile.view %y_images sizes (%n, %plane, %k) map #planes[%p, %q] : !y_images -> !y_planes
  %x_matrix = tile.view %x_planes sizes (%pixels, %c) map #by_image[%padded] : !x_planes -> !x_matrix
  %w_matrix = tile.view %w_images sizes (%k, %c) map #only_tap : !w_images -> !w_matrix
  %y_matrix = tile.view %y_planes sizes (%pixels, %k) map #by_image[%padded] : !y_planes -> !y_matrix
  return %x_matrix, %w_matrix, %y_matrix : !x_matrix, !w_matrix, !y_matrix
}
$end
