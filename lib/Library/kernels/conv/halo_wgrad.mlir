// Wgrad with a halo. A block sums for up to four neighbouring taps, each from its
// own shifted part of the same tile of x.

$if FORM == "halo" && WGRAD
$let TAPS = ceildiv(FILTER_W, ceildiv(FILTER_W, 4))
$let RESULTS = BM + "x" + TAPS * BN
$let SUMS = list("!acc", 0, TAPS)
$let LOADED = ceildiv(BK + (TAPS - 1) * DILATION_W, 8) * 8
!gradients = memref<${BK}x${BM}x${Y_TYPE}, #tile.shared>
!pixels = memref<${LOADED}x${BN}x${X_TYPE}, #tile.shared>
!shifted = memref<${BK}x${BN}x${X_TYPE}, strided<[${BN}, 1], offset: ?>, #tile.shared>
!acc = tensor<${BM}x${BN}x${ACC}>
!results = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>
!adding = (!gradients, !pixels, index, !acc) -> !acc
// A block's part of the filter, with a tile of terms for each of its taps.
#by_tap = affine_map<(k, e)[R, C, tap, term] -> (
  k, (term + e mod ${BN}) floordiv (R * C), (term + e mod ${BN}) floordiv C mod R,
  tap + e floordiv ${BN}, (term + e mod ${BN}) mod C)>
!w_taps = memref<?x${TAPS * BN}x${W_TYPE}, #tile.view>


func.func private @add_tap(%gradients: !gradients, %pixels: !pixels, %tap: index, %acc: !acc) -> !acc {
  %dilation = arith.constant ${DILATION_W} : index
  %shift = arith.muli %tap, %dilation : index
  %shifted = memref.subview %pixels[%shift, 0] [${BK}, ${BN}] [1, 1] : !pixels to !shifted
  %sum = tile.gemm %gradients, %shifted, %acc {transpose_a${TF32 ? ", tf32" : ""}} : !gradients, !shifted, !acc
  return %sum : !acc
}

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  $if STACK
  %w_stacked, %y_stacked = call @stack_rows(%x_images, %w_images, %y_images) : !stacking
  $end
  $let IMAGES = STACK ? "%x_images, %w_stacked, %y_stacked" : "%x_images, %w_images, %y_images"
  %x_matrix, %w_matrix, %y_matrix = call @view_one_tap(${IMAGES}, %c0, %c0) : !tapping
  %rows = memref.dim %w_matrix, %c1 : !w_matrix
  %terms = memref.dim %w_matrix, %c2 : !w_matrix
  %length = memref.dim %y_matrix, %c1 : !y_matrix
  $let FILTER = STACK ? "%w_stacked" : "%w_images"
  %r = memref.dim ${FILTER}, %c2 : !w_images
  %c4 = arith.constant 4 : index
  %cg = memref.dim ${FILTER}, %c4 : !w_images
  %unit = arith.constant ${UNIT} : index
  %padded = call @round_up(%cg, %unit) : !rounding_up
  %step = arith.constant ${BK} : index
  %dilation = arith.constant ${DILATION_W} : index
  %zero = arith.constant dense<${ZERO}> : !acc
  tile.grid (%tap_w, %i, %j) to (${FILTER_W}, %rows, %terms) step (${TAPS}, ${BM}, ${BN}) warps ${WARPS} {
    %gradients = tile.alloc : !gradients
    %pixels = tile.alloc : !pixels
    %ahead = arith.muli %tap_w, %dilation : index
    $repeat TAP to TAPS: %nth${TAP} = arith.constant ${TAP} : index
    %sums:${TAPS} = scf.for %at = %c0 to %length step %step iter_args(${list("%acc* = %zero", 0, TAPS)}) -> (${SUMS}) {
      %first = arith.addi %at, %ahead : index
      tile.copy %y_matrix[%c0, %at, %i] to %gradients : !y_matrix to !gradients
      tile.copy %x_matrix[%c0, %first, %j] to %pixels : !x_matrix to !pixels
      $repeat TAP to TAPS: %sum${TAP} = func.call @add_tap(%gradients, %pixels, %nth${TAP}, %acc${TAP}) : !adding
      scf.yield ${list("%sum*", 0, TAPS)} : ${SUMS}
    } {tile.stages = ${STAGES}, tile.split = ${SPLIT}}
    %results = tile.join ${list("%sums#*", 0, TAPS)} dim 1 : ${SUMS} -> !results
    %out = func.call @round(%results) : (!results) -> !out
    %w_taps = tile.view ${FILTER} sizes (%rows) map #by_tap[%r, %padded, %tap_w, %j] : !w_images -> !w_taps
    tile.store %out, %w_taps[%i, %c0] : !out, !w_taps
  }
  return
}
$end
