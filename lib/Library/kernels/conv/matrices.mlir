// Each pass is one matrix product, of tensors that views make look like matrices:
//
//   fprop   y[pixel, k]  = columns[pixel, term] * filters[k, term]
//   wgrad  dw[k, term]   = dy[pixel, k] * columns[pixel, term]
//   dgrad  dx[pixel, c]  = columns of dy[pixel, term] * filters[term, c]
//
// A term is one channel of one of the filter's taps. Each group has a product of
// its own, and in dgrad so has each phase.

!x_groups = memref<${GROUPS}x?x?x?x?x?x${X_TYPE}, #tile.view>
!w_groups = memref<${GROUPS}x?x?x?x?x?x${W_TYPE}, #tile.view>
!y_groups = memref<${GROUPS}x?x?x?x?x?x${Y_TYPE}, #tile.view>
!x_matrix = memref<${GROUPS}x?x?x${X_TYPE}, #tile.view>
!w_matrix = memref<${GROUPS}x?x?x${W_TYPE}, #tile.view>
!y_matrix = memref<${GROUPS}x?x?x${Y_TYPE}, #tile.view>
!viewing = (!x_images, !w_images, !y_images, index) -> (!x_matrix, !w_matrix, !y_matrix)
!phasing = (index, index, index, index, index) -> (index, index, index)

// A tile of b lies as b is stored, which the mirror and the runs decide too.
$let TERMS_LAST = !WGRAD && (CELL ? FPROP : FPROP != MIRRORED)
$let B_SHAPE = TERMS_LAST ? BN + "x" + BK : BK + "x" + BN
$let B_WINDOW = "[%group, " + (FPROP ? "%j, %at]" : "%at, %j]") + (TERMS_LAST == FPROP ? "" : " dims [2, 1]")
// The attributes of the product of a tile of a and one of b, or with SWAP of b and a.
$let FLIP_FIRST = SWAP ? !TERMS_LAST : WGRAD
$let FLIP_SECOND = SWAP ? !WGRAD : TERMS_LAST
$let MODE = TF32 ? "tf32" : FAST_SUMS ? "tile.precision = #fast" : ""
$let FIRST = FLIP_FIRST ? "transpose_a" + (FLIP_SECOND || MODE != "" ? ", " : "") : ""
$let SECOND = FLIP_SECOND ? "transpose_b" + (MODE != "" ? ", " : "") : ""
$let FLAGS = FIRST + SECOND + MODE
$if FAST_SUMS
#fast = "fast"
$end

$if !POINTWISE
#channels_by_group = affine_map<(g, n, d, h, w, c)[C] -> (n, d, h, w, g * C + c)>
#filters_by_group = affine_map<(g, k, t, r, s, c)[K] -> (g * K + k, t, r, s, c)>

$if !DGRAD
#im2col = affine_map<(g, pixel, term)[Z, P, Q, T, R, S, C] -> (
  g, pixel floordiv (Z * P * Q),
  (pixel floordiv (P * Q) mod Z) * ${STRIDE_D} + (term floordiv (R * S * C) mod T) * ${DILATION_D} - ${PAD_D},
  (pixel floordiv Q mod P) * ${STRIDE_H} + (term floordiv (S * C) mod R) * ${DILATION_H} - ${PAD_H},
  (pixel mod Q) * ${CELL ? 1 : STRIDE_W} + (term floordiv C mod S) * ${DILATION_W} - ${CELL ? 0 : PAD_W},
  term mod C)>
#filters = affine_map<(g, k, term)[T, R, S, C] -> (
  g, k, term floordiv (R * S * C) mod T, term floordiv (S * C) mod R, term floordiv C mod S, term mod C)>
#pixels = affine_map<(g, pixel, k)[Z, P, Q] -> (
  g, pixel floordiv (Z * P * Q), pixel floordiv (P * Q) mod Z, pixel floordiv Q mod P, pixel mod Q, k)>
$else
// A phase is every stride-th pixel of dx. Only every STEP-th tap reaches it, and
// each of those reads SHIFT pixels of dy further back than the one before.
$let STEP_D = STRIDE_D / gcd(STRIDE_D, DILATION_D)
$let STEP_H = STRIDE_H / gcd(STRIDE_H, DILATION_H)
$let STEP_W = STRIDE_W / gcd(STRIDE_W, DILATION_W)
$let SHIFT_D = DILATION_D / gcd(STRIDE_D, DILATION_D)
$let SHIFT_H = DILATION_H / gcd(STRIDE_H, DILATION_H)
$let SHIFT_W = DILATION_W / gcd(STRIDE_W, DILATION_W)
// With runs, a row of the product is what one pixel of dy gives a run of dx.
// Each stride of dx then gathers from its own row, and OVERHANG more.
$let RUN = CELL ? FILTER_W * CELL : 0
$let OVERHANG = CELL ? (FILTER_W - 1) / STRIDE_W : 0
$let PHASES_W = CELL ? 1 : STRIDE_W
#im2col = affine_map<(g, pixel, term)[Z, P, Q, T, R, S, K, front, top, left] -> (
  g, pixel floordiv (Z * P * Q),
  pixel floordiv (P * Q) mod Z - front floordiv ${STRIDE_D} - (term floordiv (R * S * K) mod T) * ${SHIFT_D},
  pixel floordiv Q mod P - top floordiv ${STRIDE_H} - (term floordiv (S * K) mod R) * ${SHIFT_H},
  pixel mod Q - (${CELL ? OVERHANG - PAD_W / STRIDE_W : "left floordiv " + STRIDE_W}) - (term floordiv K mod S) * ${SHIFT_W},
  term mod K)>
#filters = affine_map<(g, term, c)[T, R, S, K, t, r, s] -> (
  g, term mod K,
  t + (term floordiv (R * S * K) mod T) * ${STEP_D},
  r + (term floordiv (S * K) mod R) * ${STEP_H},
  s + (term floordiv K mod S) * ${STEP_W},
  c)>
#pixels = affine_map<(g, pixel, c)[Z, P, Q, front, top, left] -> (
  g, pixel floordiv (Z * P * Q),
  (pixel floordiv (P * Q) mod Z) * ${STRIDE_D} + front mod ${STRIDE_D},
  (pixel floordiv Q mod P) * ${STRIDE_H} + top mod ${STRIDE_H},
  $if CELL
  (pixel mod Q) * ${STRIDE_W} + c floordiv ${CELL} - ${PAD_W % STRIDE_W}, c mod ${CELL})>
  $else
  (pixel mod Q) * ${STRIDE_W} + left mod ${STRIDE_W}, c)>
  $end
$end
$let PHASES = DGRAD ? STRIDE_D * STRIDE_H * PHASES_W : 1

$if DGRAD
// Along one axis: a phase's first tap, how many it has, and where that first one
// lands from the first pixel of dy.
func.func private @describe_phase(%phase: index, %taps: index, %step: index,
                                  %dilation: index, %pad: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %first = arith.remui %phase, %step : index
  %gap = arith.divui %phase, %step : index
  %is_reached = arith.cmpi eq, %gap, %c0 : index
  %left = arith.subi %taps, %first : index
  %some = arith.maxsi %left, %c0 : index
  %reaching = arith.ceildivui %some, %step : index
  %count = arith.select %is_reached, %reaching, %c0 : index
  %reach = arith.muli %first, %dilation : index
  %padded = arith.addi %reach, %gap : index
  %lands = arith.subi %padded, %pad : index
  return %first, %count, %lands : index, index, index
}

$end
func.func private @view_as_matrices(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images,
                                    %phase: index) -> (!x_matrix, !w_matrix, !y_matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %depth = memref.dim %x_images, %c1 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %width = memref.dim %x_images, %c3 : !x_images
  %c = memref.dim %x_images, %c4 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %s = memref.dim %w_images, %c3 : !w_images
  %w_c = memref.dim %w_images, %c4 : !w_images
  %z = memref.dim %y_images, %c1 : !y_images
  %p = memref.dim %y_images, %c2 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %groups = arith.constant ${GROUPS} : index
  %cg = arith.divui %c, %groups : index
  %kg = arith.divui %k, %groups : index
  %x_groups = tile.view %x_images sizes (%n, %depth, %height, %width, %cg) map #channels_by_group[%cg] : !x_images -> !x_groups
  %w_groups = tile.view %w_images sizes (%kg, %t, %r, %s, %w_c) map #filters_by_group[%kg] : !w_images -> !w_groups
  %y_groups = tile.view %y_images sizes (%n, %z, %p, %q, %kg) map #channels_by_group[%kg] : !y_images -> !y_groups

  %unit = arith.constant ${UNIT} : index
  %padded = call @round_up(${DGRAD ? "%kg" : "%cg"}, %unit) : !rounding_up
  $if DGRAD
  %phases_d = arith.constant ${STRIDE_D} : index
  %phases_h = arith.constant ${STRIDE_H} : index
  %phases_w = arith.constant ${PHASES_W} : index
  %period_w = arith.constant ${STRIDE_W} : index
  %places_d = arith.ceildivui %depth, %phases_d : index
  %places_h = arith.ceildivui %height, %phases_h : index
  %spill = arith.constant ${CELL ? PAD_W % STRIDE_W + OVERHANG * STRIDE_W : 0} : index
  %reached = arith.addi %width, %spill : index
  %places_w = arith.ceildivui %reached, %period_w : index
  $end
  $let PLACES = DGRAD ? "%places_d, %places_h, %places_w" : "%z, %p, %q"
  %slices = arith.muli %n, ${DGRAD ? "%places_d" : "%z"} : index
  %lines = arith.muli %slices, ${DGRAD ? "%places_h" : "%p"} : index
  %pixels = arith.muli %lines, ${DGRAD ? "%places_w" : "%q"} : index

  $if DGRAD
  %phase_w = arith.remui %phase, %phases_w : index
  %phase_dh = arith.divui %phase, %phases_w : index
  %phase_h = arith.remui %phase_dh, %phases_h : index
  %phase_d = arith.divui %phase_dh, %phases_h : index
  %step_d = arith.constant ${STEP_D} : index
  %step_h = arith.constant ${STEP_H} : index
  %step_w = arith.constant ${STEP_W} : index
  %dilation_d = arith.constant ${DILATION_D} : index
  %dilation_h = arith.constant ${DILATION_H} : index
  %dilation_w = arith.constant ${DILATION_W} : index
  %pad_d = arith.constant ${PAD_D} : index
  %pad_h = arith.constant ${PAD_H} : index
  %pad_w = arith.constant ${PAD_W} : index
  %first_t, %taps_d, %front = call @describe_phase(%phase_d, %t, %step_d, %dilation_d, %pad_d) : !phasing
  %first_r, %taps_h, %top = call @describe_phase(%phase_h, %r, %step_h, %dilation_h, %pad_h) : !phasing
  %first_s, %taps_w, %left_w = call @describe_phase(%phase_w, %s, %step_w, %dilation_w, %pad_w) : !phasing
  %t_r = arith.muli %taps_d, %taps_h : index
  %taps = arith.muli %t_r, %taps_w : index
  %terms = arith.muli %taps, %padded : index
  %x_columns = arith.constant ${STRIDE_W * CELL} : index
  %y_matrix = tile.view %y_groups sizes (%pixels, %terms)
    map #im2col[${PLACES}, %taps_d, %taps_h, %taps_w, %padded, %front, %top, %left_w] : !y_groups -> !y_matrix
  %w_matrix = tile.view %w_groups sizes (%terms, %w_c)
    map #filters[%taps_d, %taps_h, %taps_w, %padded, %first_t, %first_r, %first_s] : !w_groups -> !w_matrix
  %x_matrix = tile.view %x_groups sizes (%pixels, ${CELL ? "%x_columns" : "%cg"})
    map #pixels[${PLACES}, %front, %top, %left_w] : !x_groups -> !x_matrix
  $else
  %t_r = arith.muli %t, %r : index
  %taps = arith.muli %t_r, %s : index
  %terms = arith.muli %taps, %padded : index
  %x_matrix = tile.view %x_groups sizes (%pixels, %terms) map #im2col[${PLACES}, %t, %r, %s, %padded] : !x_groups -> !x_matrix
  %w_matrix = tile.view %w_groups sizes (%kg, %terms) map #filters[%t, %r, %s, %padded] : !w_groups -> !w_matrix
  %y_matrix = tile.view %y_groups sizes (%pixels, %kg) map #pixels[${PLACES}] : !y_groups -> !y_matrix
  $end
  return %x_matrix, %w_matrix, %y_matrix : !x_matrix, !w_matrix, !y_matrix
}
$end
