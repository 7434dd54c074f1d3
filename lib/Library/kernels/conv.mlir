// The three passes of a convolution, for any sizes and on every target. Each is
// one matrix product, of tensors that views make look like matrices:
//
//   fprop   y[pixel, k]  = columns[pixel, term] * filters[k, term]
//   wgrad  dw[k, term]   = dy[pixel, k] * columns[pixel, term]
//   dgrad  dx[pixel, c]  = columns of dy[pixel, term] * filters[term, c]
//
// A term is one channel of one of the filter's taps, and each group has a product
// of its own.

$param PASS = fprop
$param MIRRORED = 0  // Stands in for the convolution from y to x, whose filter is flipped.
$param X = "8x56x56x64xf16"  // The three memrefs, and their elements.
$param W = "128x3x3x64xf16"
$param Y = "8x54x54x128xf16"
$param X_TYPE = f16
$param W_TYPE = f16
$param Y_TYPE = f16
$param ACC = f32
$param TF32 = 0
$param RANK = 2
$param NCHW = 0
$param GROUPS = 1
$param STRIDE_D = 1
$param STRIDE_H = 1
$param STRIDE_W = 1
$param PAD_D = 0
$param PAD_H = 0
$param PAD_W = 0
$param PAD_AFTER_D = 0
$param PAD_AFTER_H = 0
$param PAD_AFTER_W = 0
$param DILATION_D = 1
$param DILATION_H = 1
$param DILATION_W = 1
$param FILTER_W = 3  // Only dgrad with runs needs it to be a number.

$param BM = 128  // The tile of the product, and the step along its sum.
$param BN = 128
$param BK = 32
$param WARPS = 4
$param STAGES = 3
$param SPLIT = 1  // How many blocks share the sum for one tile.
$param SWAP = 0  // Computes the transpose: tensor cores need many rows, but few columns.
$param UNIT = 32  // Each tap's channels count as a multiple of this, and the excess reads as zero.
$param CELL = 0  // If set, a filter's row is one run of channels, with this many for each pixel.
$param CACHED = 0  // Loads through L1, which serves the overlap of neighbouring runs.
$param RESIDENT = 0  // If set, a block of fprop keeps the whole filter for this many tiles.
$param DIRECT = 0  // Multiplies elementwise, in tiles of BM pixels and BN groups.
$require !RESIDENT || (PASS == "fprop" && !DIRECT && !SWAP), "only fprop's product can keep its filter"
$require !CELL || !DIRECT, "runs are for a matrix product"
$require !CELL || (GROUPS == 1 && DILATION_W == 1), "runs need one group, and no dilation along w"

$let FPROP = PASS == "fprop"
$let DGRAD = PASS == "dgrad"
$let WGRAD = PASS == "wgrad"

!x = memref<${X}>
!w = memref<${W}>
!y = memref<${Y}>
// Whatever its rank and layout, each tensor is seen as [n, d, h, w, c].
!x_images = memref<?x?x?x?x?x${X_TYPE}, #tile.view>
!w_images = memref<?x?x?x?x?x${W_TYPE}, #tile.view>
!y_images = memref<?x?x?x?x?x${Y_TYPE}, #tile.view>
!x_groups = memref<${GROUPS}x?x?x?x?x?x${X_TYPE}, #tile.view>
!w_groups = memref<${GROUPS}x?x?x?x?x?x${W_TYPE}, #tile.view>
!y_groups = memref<${GROUPS}x?x?x?x?x?x${Y_TYPE}, #tile.view>
!x_matrix = memref<${GROUPS}x?x?x${X_TYPE}, #tile.view>
!w_matrix = memref<${GROUPS}x?x?x${W_TYPE}, #tile.view>
!y_matrix = memref<${GROUPS}x?x?x${Y_TYPE}, #tile.view>
!counting = (index, index, index, index, index) -> index
!phasing = (index, index, index, index, index) -> (index, index, index)

$let SPACE = (RANK > 2 ? "d, " : "") + (RANK > 1 ? "h, " : "") + "w"
#stored = affine_map<(n, d, h, w, c) -> (n, ${NCHW ? "c, " + SPACE : SPACE + ", c"})>
$if MIRRORED
$let FLIPPED = (RANK > 2 ? "T - 1 - t, " : "") + (RANK > 1 ? "R - 1 - r, " : "") + "S - 1 - s"
#flipped = affine_map<(k, t, r, s, c)[T, R, S] -> (c, ${NCHW ? "k, " + FLIPPED : FLIPPED + ", k"})>
$end
#channels_by_group = affine_map<(g, n, d, h, w, c)[C] -> (n, d, h, w, g * C + c)>
#filters_by_group = affine_map<(g, k, t, r, s, c)[K] -> (g * K + k, t, r, s, c)>

$if CELL
// Neighbouring pixels of x, or taps of a filter, as one run of channels.
#padded_rows = affine_map<(row, e)[D, H] -> (
  row floordiv (D * H), row floordiv H mod D, row mod H, e floordiv ${CELL} - ${PAD_W}, e mod ${CELL})>
#run = affine_map<(k, t, r, s, e) -> (k, t, r, e floordiv ${CELL}, e mod ${CELL})>
#filter_rows = affine_map<(row, e)[T, R] -> (row floordiv (T * R), row floordiv R mod T, row mod R, 0, e)>
#packed_filter = affine_map<(k, t, r, s, e) -> (k, t, r, e)>
$end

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
// Each stride of dx then gathers from its own row, and HALO more.
$let RUN = CELL ? FILTER_W * CELL : 0
$let HALO = CELL ? (FILTER_W - 1) / STRIDE_W : 0
$let PHASES_W = CELL ? 1 : STRIDE_W
#im2col = affine_map<(g, pixel, term)[Z, P, Q, T, R, S, K, front, top, left] -> (
  g, pixel floordiv (Z * P * Q),
  pixel floordiv (P * Q) mod Z - front floordiv ${STRIDE_D} - (term floordiv (R * S * K) mod T) * ${SHIFT_D},
  pixel floordiv Q mod P - top floordiv ${STRIDE_H} - (term floordiv (S * K) mod R) * ${SHIFT_H},
  pixel mod Q - (${CELL ? HALO - PAD_W / STRIDE_W : "left floordiv " + STRIDE_W}) - (term floordiv K mod S) * ${SHIFT_W},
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

// The product is c = a * b. Only fprop's b and wgrad's a are stored transposed.
$let A = FPROP ? "x" : "y"
$let B = WGRAD ? "x" : "w"
$let C = FPROP ? "y" : DGRAD ? "x" : "w"
$let OUT = FPROP ? Y_TYPE : DGRAD ? X_TYPE : W_TYPE
$let A_TYPE = FPROP ? X_TYPE : Y_TYPE
$let B_TYPE = WGRAD ? X_TYPE : W_TYPE
$let ADD = ACC == "i32" ? "arith.addi" : "arith.addf"
$let ZERO = ACC == "i32" ? "0" : "0.0"
$let GATHERS = DGRAD && CELL
$let ROWS = GATHERS ? BM - HALO : BM
$if DIRECT
$let SUMS = (WGRAD ? BK + "x" : "") + BM + "x" + BN
$let RESULTS = WGRAD ? BN : SUMS
$else
$let SUMS = SWAP ? BN + "x" + BM : BM + "x" + BN
$let RESULTS = GATHERS ? ROWS + "x" + STRIDE_W * CELL : SUMS
!a_tile = memref<${WGRAD ? BK + "x" + BM : BM + "x" + BK}x${A_TYPE}, #tile.shared>
!b_tile = memref<${FPROP ? BN + "x" + BK : BK + "x" + BN}x${B_TYPE}, #tile.shared>
$end
!acc = tensor<${SUMS}x${ACC}>
!results = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>

func.func private @round(%results: !results) -> !out {
  $if OUT == ACC
  $elif ACC == "i32"
  %out = arith.${OUT == "i8" ? "trunci" : "sitofp"} %results : !results to !out
  $elif bits(OUT) != bits(ACC)
  %out = arith.${bits(OUT) < bits(ACC) ? "truncf" : "extf"} %results : !results to !out
  $else
  %wide = arith.extf %results : !results to tensor<${RESULTS}xf32>
  %out = arith.truncf %wide : tensor<${RESULTS}xf32> to !out
  $end
  return ${OUT == ACC ? "%results" : "%out"} : !out
}

$if DIRECT
$let EXTEND = ACC == "i32" ? "arith.extsi" : "arith.extf"
!a_tile = tensor<${SUMS}x${A_TYPE}>
!b_tile = tensor<${SUMS}x${B_TYPE}>
func.func private @multiply_add(%a: !a_tile, %b: !b_tile, %acc: !acc) -> !acc {
  $if A_TYPE != ACC
  %wide_a = ${EXTEND} %a : !a_tile to !acc
  $end
  $if B_TYPE != ACC
  %wide_b = ${EXTEND} %b : !b_tile to !acc
  $end
  $let FACTORS = (A_TYPE == ACC ? "%a" : "%wide_a") + ", " + (B_TYPE == ACC ? "%b" : "%wide_b")
  $if ACC == "i32"
  %products = arith.muli ${FACTORS} : !acc
  %sum = arith.addi %products, %acc : !acc
  $else
  %sum = math.fma ${FACTORS}, %acc : !acc
  $end
  return %sum : !acc
}

$end
// How many places a filter has along one axis.
func.func private @count_places(%size: index, %taps: index, %padding: index,
                                %stride: index, %dilation: index) -> index {
  %c1 = arith.constant 1 : index
  %gaps = arith.subi %taps, %c1 : index
  %reach = arith.muli %gaps, %dilation : index
  %padded = arith.addi %size, %padding : index
  %room = arith.subi %padded, %reach : index
  %places = arith.ceildivsi %room, %stride : index
  %fits = arith.cmpi sge, %room, %c1 : index
  %has_taps = arith.cmpi sge, %taps, %c1 : index
  cf.assert %fits, "the filter is larger than the padded input"
  cf.assert %has_taps, "the filter is empty"
  return %places : index
}

func.func private @require_size(%given: index, %needed: index) {
  %agree = arith.cmpi eq, %given, %needed : index
  cf.assert %agree, "the shapes of x, w and y do not agree"
  return
}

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
$let CHANNELS = NCHW ? 1 : RANK + 1
$let LAST = NCHW ? RANK + 1 : RANK
$let NAME = !MIRRORED ? PASS : FPROP ? "dgrad" : "fprop"
$let INPUTS = FPROP ? "%x: !x, %w: !w" : DGRAD ? "%y: !y, %w: !w" : "%x: !x, %y: !y"
func.func @conv_${NAME}(${INPUTS}, %${C}: !${C}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %axis_c = arith.constant ${CHANNELS} : index
  %groups = arith.constant ${GROUPS} : index
  %n = memref.dim %x, %c0 : !x
  %c = memref.dim %x, %axis_c : !x
  %k = memref.dim %w, ${MIRRORED ? "%axis_c" : "%c0"} : !w
  %cg = arith.divui %c, %groups : index
  %kg = arith.divui %k, %groups : index
  %w_c = memref.dim %w, ${MIRRORED ? "%c0" : "%axis_c"} : !w
  %y_n = memref.dim %y, %c0 : !y
  %y_k = memref.dim %y, %axis_c : !y
  call @require_size(%w_c, %cg) : (index, index) -> ()
  call @require_size(%y_n, %n) : (index, index) -> ()
  call @require_size(%y_k, %k) : (index, index) -> ()
  $if GROUPS > 1
  %c_left = arith.remui %c, %groups : index
  %k_left = arith.remui %k, %groups : index
  %left = arith.addi %c_left, %k_left : index
  %divides = arith.cmpi eq, %left, %c0 : index
  cf.assert %divides, "the groups do not divide the channels"
  $end

  %axis_w = arith.constant ${LAST} : index
  %padding_w = arith.constant ${PAD_W + PAD_AFTER_W} : index
  %stride_w = arith.constant ${STRIDE_W} : index
  %dilation_w = arith.constant ${DILATION_W} : index
  %width = memref.dim %x, %axis_w : !x
  %s = memref.dim %w, %axis_w : !w
  %q = call @count_places(%width, %s, %padding_w, %stride_w, %dilation_w) : !counting
  %y_q = memref.dim %y, %axis_w : !y
  call @require_size(%y_q, %q) : (index, index) -> ()
  $if RANK > 1
  %axis_h = arith.constant ${LAST - 1} : index
  %padding_h = arith.constant ${PAD_H + PAD_AFTER_H} : index
  %stride_h = arith.constant ${STRIDE_H} : index
  %dilation_h = arith.constant ${DILATION_H} : index
  %height = memref.dim %x, %axis_h : !x
  %r = memref.dim %w, %axis_h : !w
  %p = call @count_places(%height, %r, %padding_h, %stride_h, %dilation_h) : !counting
  %y_p = memref.dim %y, %axis_h : !y
  call @require_size(%y_p, %p) : (index, index) -> ()
  $else
  %height = arith.constant 1 : index
  %r = arith.constant 1 : index
  %p = arith.constant 1 : index
  $end
  $if RANK > 2
  %axis_d = arith.constant ${LAST - 2} : index
  %padding_d = arith.constant ${PAD_D + PAD_AFTER_D} : index
  %stride_d = arith.constant ${STRIDE_D} : index
  %dilation_d = arith.constant ${DILATION_D} : index
  %depth = memref.dim %x, %axis_d : !x
  %t = memref.dim %w, %axis_d : !w
  %z = call @count_places(%depth, %t, %padding_d, %stride_d, %dilation_d) : !counting
  %y_z = memref.dim %y, %axis_d : !y
  call @require_size(%y_z, %z) : (index, index) -> ()
  $else
  %depth = arith.constant 1 : index
  %t = arith.constant 1 : index
  %z = arith.constant 1 : index
  $end
  %x_images = tile.view %x sizes (%n, %depth, %height, %width, %c) map #stored : !x -> !x_images
  %w_images = tile.view %w sizes (%k, %t, %r, %s, %cg) map ${MIRRORED ? "#flipped[%t, %r, %s]" : "#stored"} : !w -> !w_images
  %y_images = tile.view %y sizes (%n, %z, %p, %q, %k) map #stored : !y -> !y_images

  $if CELL
  %cell = arith.constant ${CELL} : index
  %run = arith.muli %s, %cell : index
  %vector = arith.constant 16 : index
  %filter_runs = tile.view %w_images sizes (%k, %t, %r, %c1, %run) map #run : !w_images -> !w_images
  $end
  $if CELL && !WGRAD
  // The filter is read by every block, so its runs are laid out once.
  %k_t = arith.muli %k, %t : index
  %filter_rows = arith.muli %k_t, %r : index
  %run_vectors = arith.ceildivui %run, %vector : index
  %run_pitch = arith.muli %run_vectors, %vector : index
  %w_packed = memref.alloc(%k, %t, %r, %run_pitch) : memref<?x?x?x?x${W_TYPE}>
  %packed_rows = memref.collapse_shape %w_packed [[0, 1, 2], [3]] : memref<?x?x?x?x${W_TYPE}> into memref<?x?x${W_TYPE}>
  %w_rows = tile.view %filter_runs sizes (%filter_rows, %run) map #filter_rows[%t, %r] : !w_images -> memref<?x?x${W_TYPE}, #tile.view>
  tile.grid (%i, %j) to (%filter_rows, %run_pitch) step (8, 32) {
    tile.copy %w_rows[%i, %j] to %packed_rows[%i, %j] shape [8, 32]
      : memref<?x?x${W_TYPE}, #tile.view> to memref<?x?x${W_TYPE}>
  }
  %w_runs = tile.view %w_packed sizes (%k, %t, %r, %c1, %run_pitch) map #packed_filter : memref<?x?x?x?x${W_TYPE}> -> !w_images
  $end
  $if CELL && !DGRAD
  // With its padding stored, each place of the filter is a run of a row of x.
  %n_d = arith.muli %n, %depth : index
  %x_rows = arith.muli %n_d, %height : index
  %advance = arith.constant ${STRIDE_W * CELL} : index
  %advances = arith.subi %q, %c1 : index
  %last_run = arith.muli %advances, %advance : index
  %length = arith.addi %last_run, %run : index
  %row_vectors = arith.ceildivui %length, %vector : index
  %pitch = arith.muli %row_vectors, %vector : index
  %x_packed = memref.alloc(%x_rows, %pitch) : memref<?x?x${X_TYPE}>
  %x_padded = tile.view %x_images sizes (%x_rows, %pitch) map #padded_rows[%depth, %height] : !x_images -> memref<?x?x${X_TYPE}, #tile.view>
  tile.grid (%i, %j) to (%x_rows, %pitch) step (16, 256) {
    tile.copy %x_padded[%i, %j] to %x_packed[%i, %j] shape [16, 256]
      : memref<?x?x${X_TYPE}, #tile.view> to memref<?x?x${X_TYPE}>
  }
  %plane = arith.muli %height, %pitch : index
  %image = arith.muli %depth, %plane : index
  $let OVERLAPPING = "memref<?x" + (RANK > 2 ? "?x" : "") + (RANK > 1 ? "?x" : "") + "?x?x" + X_TYPE + ", strided<[?, " + (RANK > 2 ? "?, " : "") + (RANK > 1 ? "?, " : "") + "?, 1]>>"
  %overlapping = memref.reinterpret_cast %x_packed to offset: [0],
    sizes: [%n, ${(RANK > 2 ? "%depth, " : "") + (RANK > 1 ? "%height, " : "")}%q, %run],
    strides: [%image, ${(RANK > 2 ? "%plane, " : "") + (RANK > 1 ? "%pitch, " : "")}%advance, 1]
    : memref<?x?x${X_TYPE}> to ${OVERLAPPING}
  %x_runs = tile.view %overlapping sizes (%n, %depth, %height, %q, %run)
    map affine_map<(n, d, h, w, c) -> (n, ${SPACE}, c)> : ${OVERLAPPING} -> !x_images
  $end
  $let TAPS_W = CELL ? "%c1" : "%s"
  $let TAP = CELL ? "%run" : "%cg"

  %unit = arith.constant ${UNIT} : index
  %units = arith.ceildivui ${DGRAD ? "%kg" : TAP}, %unit : index
  %padded = arith.muli %units, %unit : index
  $if DGRAD
  %phases_d = arith.constant ${STRIDE_D} : index
  %phases_h = arith.constant ${STRIDE_H} : index
  %phases_w = arith.constant ${PHASES_W} : index
  %places_d = arith.ceildivui %depth, %phases_d : index
  %places_h = arith.ceildivui %height, %phases_h : index
  %spill = arith.constant ${CELL ? PAD_W % STRIDE_W + HALO * STRIDE_W : 0} : index
  %reached = arith.addi %width, %spill : index
  %places_w = arith.ceildivui %reached, %stride_w : index
  $end
  $let PLACES = DGRAD ? "%places_d, %places_h, %places_w" : "%z, %p, %q"
  %slices = arith.muli %n, ${DGRAD ? "%places_d" : "%z"} : index
  %lines = arith.muli %slices, ${DGRAD ? "%places_h" : "%p"} : index
  %pixels = arith.muli %lines, ${DGRAD ? "%places_w" : "%q"} : index
  $if !DGRAD
  %t_r = arith.muli %t, %r : index
  %taps = arith.muli %t_r, ${TAPS_W} : index
  %terms = arith.muli %taps, %padded : index
  $end

  %x_groups = tile.view ${CELL && !DGRAD ? "%x_runs" : "%x_images"}
    sizes (%n, %depth, %height, ${CELL && !DGRAD ? "%q, %run" : "%width, %cg"}) map #channels_by_group[%cg] : !x_images -> !x_groups
  %w_groups = tile.view ${!CELL ? "%w_images" : WGRAD ? "%filter_runs" : "%w_runs"}
    sizes (%kg, %t, %r, ${TAPS_W}, ${CELL && !WGRAD ? "%run_pitch" : TAP}) map #filters_by_group[%kg] : !w_images -> !w_groups
  %y_groups = tile.view %y_images sizes (%n, %z, %p, %q, %kg) map #channels_by_group[%kg] : !y_images -> !y_groups
  $if DGRAD
  %x_columns = arith.constant ${STRIDE_W * CELL} : index
  $else
  %x_matrix = tile.view %x_groups sizes (%pixels, %terms) map #im2col[${PLACES}, %t, %r, ${TAPS_W}, %padded] : !x_groups -> !x_matrix
  %w_matrix = tile.view %w_groups sizes (%kg, %terms) map #filters[%t, %r, ${TAPS_W}, %padded] : !w_groups -> !w_matrix
  %y_matrix = tile.view %y_groups sizes (%pixels, %kg) map #pixels[${PLACES}] : !y_groups -> !y_matrix
  $end
  %zero = arith.constant dense<${ZERO}> : !acc

  $if DIRECT && WGRAD
  // Each of SPLIT blocks sums its share of the pixels, and a second launch adds the shares.
  $let SHARES = "memref<" + SPLIT + "x?x?x" + GROUPS + "x" + ACC + ">"
  %shares = memref.alloc(%kg, %terms) : ${SHARES}
  %rows = arith.constant ${BM} : index
  %round = arith.constant ${BM * SPLIT} : index
  tile.grid (%part, %i, %j, %group) to (${SPLIT}, %kg, %terms, ${GROUPS}) step (1, 1, ${BK}, ${BN}) warps ${WARPS} {
    %first = arith.muli %part, %rows : index
    %sum = scf.for %at = %first to %pixels step %round iter_args(%acc = %zero) -> (!acc) {
      %dy = tile.load %y_matrix[%group, %at, %i] dims [1, 0] : !y_matrix -> tensor<${BM}x${BN}x${A_TYPE}>
      %a = tile.broadcast %dy dim 0 : tensor<${BM}x${BN}x${A_TYPE}> -> !a_tile
      %b = tile.load %x_matrix[%group, %at, %j] dims [2, 1, 0] : !x_matrix -> !b_tile
      %next = func.call @multiply_add(%a, %b, %acc) : (!a_tile, !b_tile, !acc) -> !acc
      scf.yield %next : !acc
    }
    %share = tile.reduce <add> %sum dim 1 : !acc -> tensor<${BK}x${BN}x${ACC}>
    tile.store %share, %shares[%part, %i, %j, %group] : tensor<${BK}x${BN}x${ACC}>, ${SHARES}
  }
  tile.grid (%i, %j, %group) to (%kg, %terms, ${GROUPS}) step (1, 1, ${BN}) {
    %all = tile.load %shares[%c0, %i, %j, %group] dims [0, 3] : ${SHARES} -> tensor<${SPLIT}x${BN}x${ACC}>
    %results = tile.reduce <add> %all dim 0 : tensor<${SPLIT}x${BN}x${ACC}> -> !results
    %out = func.call @round(%results) : (!results) -> !out
    tile.store %out, %w_matrix[%group, %i, %j] dims [0] : !out, !w_matrix
  }
  $elif RESIDENT
  // With few terms, the columns go straight into registers, and L1 serves their overlap.
  %all_terms = arith.constant ${BK} : index
  %is_whole = arith.cmpi ule, %terms, %all_terms : index
  cf.assert %is_whole, "a resident filter must fit in one step"
  %rows = arith.constant ${BM} : index
  %share = arith.constant ${BM * RESIDENT} : index
  tile.grid (%group, %i, %j) to (${GROUPS}, %pixels, %kg) step (1, ${BM * RESIDENT}, ${BN}) warps ${WARPS} {
    %filters = tile.alloc : !b_tile
    tile.copy %w_matrix[%group, %j, %c0] to %filters : !w_matrix to !b_tile
    scf.for %offset = %c0 to %share step %rows {
      %row = arith.addi %i, %offset : index
      %columns = tile.load %x_matrix[%group, %row, %c0] : !x_matrix -> tensor<${BM}x${BK}x${X_TYPE}>
      %sum = tile.gemm %columns, %filters, %zero {transpose_b${TF32 ? ", tf32" : ""}} : tensor<${BM}x${BK}x${X_TYPE}>, !b_tile, !acc
      %out = func.call @round(%sum) : (!results) -> !out
      tile.store %out, %y_matrix[%group, %row, %j] : !out, !y_matrix
    }
  }
  $else
  $let PHASES = DGRAD ? STRIDE_D * STRIDE_H * PHASES_W : 1
  $let COLUMNS = FPROP ? "%kg" : DGRAD ? TAP : "%terms"
  $if DIRECT
  tile.grid (%i, %phase, %j, %group) to (%pixels, ${PHASES}, ${COLUMNS}, ${GROUPS}) step (${BM}, 1, 1, ${BN}) warps ${WARPS} {
  $else
  tile.grid (%group, %phase, %i, %j) to (${GROUPS}, ${PHASES}, ${WGRAD ? "%kg" : "%pixels"}, ${COLUMNS})
      step (1, 1, ${ROWS}, ${BN}) warps ${WARPS} {
  $end
    $if DGRAD
    %phase_w = arith.remui %phase, %phases_w : index
    %phase_dh = arith.divui %phase, %phases_w : index
    %phase_h = arith.remui %phase_dh, %phases_h : index
    %phase_d = arith.divui %phase_dh, %phases_h : index
    %step_d = arith.constant ${STEP_D} : index
    %step_h = arith.constant ${STEP_H} : index
    %step_w = arith.constant ${STEP_W} : index
    %pad_d = arith.constant ${PAD_D} : index
    %pad_h = arith.constant ${PAD_H} : index
    %pad_w = arith.constant ${PAD_W} : index
    %first_t, %taps_d, %front = func.call @describe_phase(%phase_d, %t, %step_d, ${RANK > 2 ? "%dilation_d" : "%c1"}, %pad_d) : !phasing
    %first_r, %taps_h, %top = func.call @describe_phase(%phase_h, %r, %step_h, ${RANK > 1 ? "%dilation_h" : "%c1"}, %pad_h) : !phasing
    %first_s, %taps_w, %left_w = func.call @describe_phase(%phase_w, ${TAPS_W}, %step_w, %dilation_w, %pad_w) : !phasing
    %t_r = arith.muli %taps_d, %taps_h : index
    %taps = arith.muli %t_r, %taps_w : index
    %terms = arith.muli %taps, %padded : index
    %y_matrix = tile.view %y_groups sizes (%pixels, %terms)
      map #im2col[${PLACES}, %taps_d, %taps_h, %taps_w, %padded, %front, %top, %left_w] : !y_groups -> !y_matrix
    %w_matrix = tile.view %w_groups sizes (%terms, ${CELL ? "%run_pitch" : TAP})
      map #filters[%taps_d, %taps_h, %taps_w, %padded, %first_t, %first_r, %first_s] : !w_groups -> !w_matrix
    %x_matrix = tile.view %x_groups sizes (%pixels, ${CELL ? "%x_columns" : "%cg"})
      map #pixels[${PLACES}, %front, %top, %left_w] : !x_groups -> !x_matrix
    $end
    $if DIRECT
    %sum = scf.for %at = %c0 to %terms step %c1 iter_args(%acc = %zero) -> (!acc) {
      %a = tile.load %${A}_matrix[%group, %i, %at] dims [1, 0] : !${A}_matrix -> !a_tile
      %tap = tile.load %w_matrix[%group, ${FPROP ? "%j, %at" : "%at, %j"}] dims [0] : !w_matrix -> tensor<${BN}x${B_TYPE}>
      %b = tile.broadcast %tap dim 0 : tensor<${BN}x${B_TYPE}> -> !b_tile
      %next = func.call @multiply_add(%a, %b, %acc) : (!a_tile, !b_tile, !acc) -> !acc
      scf.yield %next : !acc
    }
    $else
    $let VIA = CACHED ? " via cp_async" : ""
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %step = arith.constant ${BK} : index
    %sum = scf.for %at = %c0 to ${WGRAD ? "%pixels" : "%terms"} step %step iter_args(%acc = %zero) -> (!acc) {
      tile.copy %${A}_matrix[%group, ${WGRAD ? "%at, %i" : "%i, %at"}] to %sa${FPROP ? VIA : ""} : !${A}_matrix to !a_tile
      tile.copy %${B}_matrix[%group, ${FPROP ? "%j, %at" : "%at, %j"}] to %sb${VIA} : !${B}_matrix to !b_tile
      $let FLIP_FIRST = SWAP ? !FPROP : WGRAD
      $let FLIP_SECOND = SWAP ? !WGRAD : FPROP
      $let FIRST = FLIP_FIRST ? "transpose_a" + (FLIP_SECOND || TF32 ? ", " : "") : ""
      $let SECOND = FLIP_SECOND ? "transpose_b" + (TF32 ? ", " : "") : ""
      $let FLAGS = FIRST + SECOND + (TF32 ? "tf32" : "")
      $if SWAP
      %next = tile.gemm %sb, %sa, %acc {${FLAGS}} : !b_tile, !a_tile, !acc
      $else
      %next = tile.gemm %sa, %sb, %acc {${FLAGS}} : !a_tile, !b_tile, !acc
      $end
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}, tile.split = ${SPLIT}}
    $end
    $if GATHERS
    $require !SWAP && ROWS > 0 && BN >= RUN, "a tile must hold whole runs, and more rows than the halo"
    $let SCRATCH = "memref<" + BM + "x" + RUN + "x" + ACC + ", #tile.shared>"
    %shares = tile.alloc : ${SCRATCH}
    tile.store %sum, %shares : !acc, ${SCRATCH}
    %halo = arith.constant ${HALO} : index
    %own = tile.load %shares[%halo, %c0] : ${SCRATCH} -> !results
    %results = scf.for %back = %c0 to %halo step %c1 iter_args(%so_far = %own) -> (!results) {
      %later = arith.subi %halo, %back : index
      %column = arith.muli %later, %x_columns : index
      %share = tile.load %shares[%back, %column] : ${SCRATCH} -> !results
      %more = ${ADD} %so_far, %share : !results
      scf.yield %more : !results
    }
    $end
    %out = func.call @round(${GATHERS ? "%results" : "%sum"}) : (!results) -> !out
    tile.store %out, %${C}_matrix[%group, %i, %j]${DIRECT ? " dims [1, 0]" : SWAP ? " dims [2, 1]" : ""} : !out, !${C}_matrix
  }
  $end
  return
}
