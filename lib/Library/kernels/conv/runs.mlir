// Few channels make short loads. So neighbouring pixels of x, or taps of a
// filter, count as one run of channels, and the filter is one run wide.

$if CELL
#padded_rows = affine_map<(row, e)[D, H] -> (
  row floordiv (D * H), row floordiv H mod D, row mod H, e floordiv ${CELL} - ${PAD_W}, e mod ${CELL})>
#run = affine_map<(k, t, r, s, e) -> (k, t, r, e floordiv ${CELL}, e mod ${CELL})>
#filter_rows = affine_map<(row, e)[T, R] -> (row floordiv (T * R), row floordiv R mod T, row mod R, 0, e)>
#packed_filter = affine_map<(k, t, r, s, e) -> (k, t, r, e)>

func.func private @form_runs(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images)
    -> (!x_images, !w_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %depth = memref.dim %x_images, %c1 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %s = memref.dim %w_images, %c3 : !w_images
  %q = memref.dim %y_images, %c3 : !y_images
  %cell = arith.constant ${CELL} : index
  %run = arith.muli %s, %cell : index
  %filter_runs = tile.view %w_images sizes (%k, %t, %r, %c1, %run) map #run : !w_images -> !w_images
  $if !WGRAD
  // The filter is read by every block, so its runs are laid out once, in whole tiles.
  %k_t = arith.muli %k, %t : index
  %filter_rows = arith.muli %k_t, %r : index
  %piece = arith.constant ${ceildiv(FPROP ? UNIT : BN, 16) * 16} : index
  %run_pitch = call @round_up(%run, %piece) : !rounding_up
  %w_packed = memref.alloc(%k, %t, %r, %run_pitch) : memref<?x?x?x?x${W_TYPE}>
  %packed_rows = memref.collapse_shape %w_packed [[0, 1, 2], [3]] : memref<?x?x?x?x${W_TYPE}> into memref<?x?x${W_TYPE}>
  %w_rows = tile.view %filter_runs sizes (%filter_rows, %run) map #filter_rows[%t, %r] : !w_images -> memref<?x?x${W_TYPE}, #tile.view>
  $if DGRAD
  tile.grid (%i, %j) to (%filter_rows, %run_pitch) step (8, 32) {
    tile.copy %w_rows[%i, %j] to %packed_rows[%i, %j] shape [8, 32]
      : memref<?x?x${W_TYPE}, #tile.view> to memref<?x?x${W_TYPE}>
  }
  $end
  %w_runs = tile.view %w_packed sizes (%k, %t, %r, %c1, %run_pitch) map #packed_filter : memref<?x?x?x?x${W_TYPE}> -> !w_images
  $end
  $if !DGRAD
  // With its padding stored, each place of the filter is a run of a row of x.
  // Wgrad drops what comes of reading past a run, and whole tiles load faster.
  %grain = arith.constant ${WGRAD ? UNIT : 1} : index
  %read = call @round_up(%run, %grain) : !rounding_up
  %n_d = arith.muli %n, %depth : index
  %x_rows = arith.muli %n_d, %height : index
  %advance = arith.constant ${STRIDE_W * CELL} : index
  %advances = arith.subi %q, %c1 : index
  %last_run = arith.muli %advances, %advance : index
  %length = arith.addi %last_run, %read : index
  %vector = arith.constant 16 : index
  %pitch = call @round_up(%length, %vector) : !rounding_up
  %x_packed = memref.alloc(%x_rows, %pitch) : memref<?x?x${X_TYPE}>
  %x_padded = tile.view %x_images sizes (%x_rows, %pitch) map #padded_rows[%depth, %height] : !x_images -> memref<?x?x${X_TYPE}, #tile.view>
  // The first blocks of the same launch take fprop's filter.
  %first = call @round_up(${FPROP ? "%filter_rows" : "%c0"}, %vector) : !rounding_up
  %rows = arith.addi %first, %x_rows : index
  %columns = arith.maxui ${FPROP ? "%run_pitch" : "%c0"}, %pitch : index
  tile.grid (%i, %j) to (%rows, %columns) step (16, 256) {
    %is_image = arith.cmpi uge, %i, %first : index
    scf.if %is_image {
      %beyond = arith.subi %i, %first : index
      %row = arith.maxsi %beyond, %c0 : index
      tile.copy %x_padded[%row, %j] to %x_packed[%row, %j] shape [16, 256]
        : memref<?x?x${X_TYPE}, #tile.view> to memref<?x?x${X_TYPE}>
    $if FPROP
    } else {
      tile.copy %w_rows[%i, %j] to %packed_rows[%i, %j] shape [16, 256]
        : memref<?x?x${W_TYPE}, #tile.view> to memref<?x?x${W_TYPE}>
    $end
    }
  }
  %plane = arith.muli %height, %pitch : index
  %image = arith.muli %depth, %plane : index
  $let OVERLAPPING = "memref<?x" + (RANK > 2 ? "?x" : "") + (RANK > 1 ? "?x" : "") + "?x?x" + X_TYPE + ", strided<[?, " + (RANK > 2 ? "?, " : "") + (RANK > 1 ? "?, " : "") + "?, 1]>>"
  %overlapping = memref.reinterpret_cast %x_packed to offset: [0],
    sizes: [%n, ${(RANK > 2 ? "%depth, " : "") + (RANK > 1 ? "%height, " : "")}%q, %read],
    strides: [%image, ${(RANK > 2 ? "%plane, " : "") + (RANK > 1 ? "%pitch, " : "")}%advance, 1]
    : memref<?x?x${X_TYPE}> to ${OVERLAPPING}
  %x_runs = tile.view %overlapping sizes (%n, %depth, %height, %q, %read)
    map affine_map<(n, d, h, w, c) -> (n, ${SPACE}, c)> : ${OVERLAPPING} -> !x_images
  $end
  return ${DGRAD ? "%x_images" : "%x_runs"}, ${WGRAD ? "%filter_runs" : "%w_runs"} : !x_images, !w_images
}
$end
