// The three passes of a convolution, for any sizes and on every target.
//
// The files of this folder are one kernel, joined in the order that Conv.cpp
// lists. This first one checks the arguments, shows each as a batch of volumes,
// and calls @convolve, which the chosen form defines.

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
$param FAST_SUMS = 0  // Sums of fp8 products stay in the tensor core.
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
$param GROUP_C = 64  // Only some forms need these to be numbers.
$param GROUP_K = 128
$param FILTER_D = 1
$param FILTER_H = 3
$param FILTER_W = 3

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
$param POINTWISE = 0  // The filter has one tap, and UNIT counts an image's pixels instead of channels.
$param STREAM = 0  // If set, so many blocks keep the whole filter, and share out the pixels.
$param HALO = 0  // Along the last axis, the taps share one tile of pixels.
$param SLIDE = 0  // If set, a block slides this many rows down strips of the image.
$param PLANAR = 0  // Strips keep each channel's pixels together, and not each pixel's channels.
$let FORM = SLIDE ? "strips" : DIRECT ? "groups" : RESIDENT ? "resident" : STREAM ? "stream" : HALO ? "halo" : "product"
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
!counting = (index, index, index, index, index) -> index
!rounding_up = (index, index) -> index

// The result is c = a * b.
$let A = FPROP ? "x" : "y"
$let B = WGRAD ? "x" : "w"
$let C = FPROP ? "y" : DGRAD ? "x" : "w"
$let OUT = FPROP ? Y_TYPE : DGRAD ? X_TYPE : W_TYPE
$let A_TYPE = FPROP ? X_TYPE : Y_TYPE
$let B_TYPE = WGRAD ? X_TYPE : W_TYPE
$let ADD = ACC == "i32" ? "arith.addi" : "arith.addf"
$let ZERO = ACC == "i32" ? "0" : "0.0"

$let SPACE = (RANK > 2 ? "d, " : "") + (RANK > 1 ? "h, " : "") + "w"
#stored = affine_map<(n, d, h, w, c) -> (n, ${NCHW ? "c, " + SPACE : SPACE + ", c"})>
$if MIRRORED
$let FLIPPED = (RANK > 2 ? "T - 1 - t, " : "") + (RANK > 1 ? "R - 1 - r, " : "") + "S - 1 - s"
#flipped = affine_map<(k, t, r, s, c)[T, R, S] -> (c, ${NCHW ? "k, " + FLIPPED : FLIPPED + ", k"})>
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

func.func private @round_up(%size: index, %unit: index) -> index {
  %units = arith.ceildivui %size, %unit : index
  %rounded = arith.muli %units, %unit : index
  return %rounded : index
}

$if RESIDENT || STREAM
func.func private @require_one_step(%terms: index) {
  %all_terms = arith.constant ${BK} : index
  %is_whole = arith.cmpi ule, %terms, %all_terms : index
  cf.assert %is_whole, "a block that keeps the filter needs a BK of all its terms"
  return
}

$end
func.func private @require_size(%given: index, %needed: index) {
  %agree = arith.cmpi eq, %given, %needed : index
  cf.assert %agree, "the shapes of x, w and y do not agree"
  return
}

$let CHANNELS = NCHW ? 1 : RANK + 1
$let LAST = NCHW ? RANK + 1 : RANK
$let NAME = !MIRRORED || WGRAD ? PASS : FPROP ? "dgrad" : "fprop"
$let INPUTS = FPROP ? "%x: !x, %w: !w" : DGRAD ? "%y: !y, %w: !w" : MIRRORED ? "%y: !y, %x: !x" : "%x: !x, %y: !y"
$let REPAIRS = WGRAD && MIRRORED && ACC != "i32"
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
  call @convolve(%x_images, %w_images, %y_images) : (!x_images, !w_images, !y_images) -> ()
  $if REPAIRS
  call @repair(%x_images, %w_images, %y_images) : (!x_images, !w_images, !y_images) -> ()
  $end
  return
}
