// Wgrad reads x once for each tap, and dy once for each tile of terms. With few
// channels it is cheaper to shift dy along the height, and x only along the other
// axes: the filter's rows then count as further filters, of one row each.

$if STACK
!stacking = (!x_images, !w_images, !y_images) -> (!w_images, !y_images)
#stacked_gradient = affine_map<(n, d, h, w, e)[K] -> (n, d, h + ${PAD_H} - (e floordiv K) * ${DILATION_H}, w, e mod K)>
#stacked_filter = affine_map<(e, t, r, s, c)[K] -> (e mod K, t, e floordiv K, s, c)>

func.func private @stack_rows(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images)
    -> (!w_images, !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %s = memref.dim %w_images, %c3 : !w_images
  %c = memref.dim %w_images, %c4 : !w_images
  %z = memref.dim %y_images, %c1 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %unit = arith.constant ${STACK} : index
  %padded = call @round_up(%k, %unit) : !rounding_up
  %filters = arith.muli %r, %padded : index
  %w_stacked = tile.view %w_images sizes (%filters, %t, %c1, %s, %c) map #stacked_filter[%padded] : !w_images -> !w_images
  %y_stacked = tile.view %y_images sizes (%n, %z, %height, %q, %filters) map #stacked_gradient[%padded] : !y_images -> !y_images
  return %w_stacked, %y_stacked : !w_images, !y_images
}
$end
