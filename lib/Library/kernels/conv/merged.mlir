// With few channels, one phase of dgrad fills few of a product's columns. But along
// w, the phases that have equally many taps read the same pixels of dy. So they count
// as the channels of one phase. That leaves two phases, or one if the stride divides
// the filter.

$if MERGED
$require DGRAD && GROUPS == 1 && DILATION_W == 1 && FORM == "product" && !CELL, "only the plain product of dgrad can merge phases, in one group and without dilation along w"
// The two phases get equally many channels: the first is padded in front, and the second behind.
$let FIRST_C = FILTER_W % STRIDE_W * GROUP_C
$let PHASE_C = ceildiv(max(FIRST_C, STRIDE_W * GROUP_C - FIRST_C), 16) * 16
#by_stride = affine_map<(n, d, h, w, e)[before] -> (n, d, h, w * ${STRIDE_W} + e floordiv ${GROUP_C} - before, e mod ${GROUP_C})>
#by_phase = affine_map<(n, d, h, w, e) -> (n, d, h, w floordiv ${PERIOD_W}, (w mod ${PERIOD_W}) * ${PHASE_C} + e - ${FIRST_C ? PHASE_C - FIRST_C : 0})>
#merged_rows = affine_map<(row, e)[T, R, S] -> (row floordiv (T * R * S), row floordiv (R * S) mod T, row floordiv S mod R, row mod S, e)>

func.func private @merge_phases(%x_images: !x_images, %w_images: !w_images) -> (!x_images, !w_images) {
  $repeat N to 4: %c${N} = arith.constant ${N} : index
  %n = memref.dim %x_images, %c0 : !x_images
  %depth = memref.dim %x_images, %c1 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %width = memref.dim %x_images, %c3 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %stride = arith.constant ${STRIDE_W} : index
  %phases = arith.constant ${PERIOD_W} : index
  %before = arith.constant ${PAD_W % STRIDE_W} : index
  %in_stride = arith.constant ${STRIDE_W * GROUP_C} : index
  %channels = arith.constant ${PHASE_C} : index

  %reached = arith.addi %width, %before : index
  %periods = arith.ceildivui %reached, %stride : index
  %places = arith.muli %periods, %phases : index
  %x_periods = tile.view %x_images sizes (%n, %depth, %height, %periods, %in_stride) map #by_stride[%before] : !x_images -> !x_images
  %x_merged = tile.view %x_periods sizes (%n, %depth, %height, %places, %channels) map #by_phase : !x_images -> !x_images

  %filter_periods = arith.constant ${ceildiv(FILTER_W, STRIDE_W)} : index
  %s = arith.constant ${FILTER_W / STRIDE_W * PERIOD_W + PERIOD_W - 1} : index
  %w_periods = tile.view %w_images sizes (%k, %t, %r, %filter_periods, %in_stride) map #by_stride[%c0] : !w_images -> !w_images
  %w_merged = tile.view %w_periods sizes (%k, %t, %r, %s, %channels) map #by_phase : !w_images -> !w_images
  // The filter is read by every block, so it is laid out once.
  %k_t = arith.muli %k, %t : index
  %r_s = arith.muli %r, %s : index
  %rows = arith.muli %k_t, %r_s : index
  %w_rows = tile.view %w_merged sizes (%rows, %channels) map #merged_rows[%t, %r, %s] : !w_images -> memref<?x?x${W_TYPE}, #tile.view>
  $let PACKED = "memref<?x?x?x?x?x" + W_TYPE + ">"
  %packed = memref.alloc(%k, %t, %r, %s, %channels) : ${PACKED}
  %packed_rows = memref.collapse_shape %packed [[0, 1, 2, 3], [4]] : ${PACKED} into memref<?x?x${W_TYPE}>
  tile.grid (%i, %j) to (%rows, %channels) step (8, 64) {
    tile.copy %w_rows[%i, %j] to %packed_rows[%i, %j] shape [8, 64]
      : memref<?x?x${W_TYPE}, #tile.view> to memref<?x?x${W_TYPE}>
  }
  %w_packed = tile.view %packed sizes (%k, %t, %r, %s, %channels)
    map affine_map<(k, t, r, s, e) -> (k, t, r, s, e)> : ${PACKED} -> !w_images
  return %x_merged, %w_packed : !x_images, !w_images
}
$end
