// In the mirror, wgrad multiplies x by zeros around dy
// that the true sum does not have. That matters only if x is not finite, and then
// leaves a NaN. So a tile with a NaN is computed again, from just the pixels that
// its tap joins.

$if REPAIRS
!sums = tensor<32x32x${ACC}>
!taps = tensor<32x32x${OUT}>
!staged = memref<32x32x${ACC}, #tile.shared>
!x_part = memref<?x?x${X_TYPE}, #tile.view>
!y_part = memref<?x?x${Y_TYPE}, #tile.view>
#overlap = affine_map<(pixel, c)[Z, P, Q, front, top, left] -> (
  pixel floordiv (Z * P * Q), front + pixel floordiv (P * Q) mod Z, top + pixel floordiv Q mod P, left + pixel mod Q, c)>
!overlapping = (index, index, index, index, index) -> (index, index, index)

// Along one axis: how many pixels a tap joins, and the first one of x and of y.
func.func private @find_overlap(%x_size: index, %y_size: index, %tap: index,
                                %dilation: index, %pad: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %reach = arith.muli %tap, %dilation : index
  %shift = arith.subi %reach, %pad : index
  %x_first = arith.maxsi %shift, %c0 : index
  %y_first = arith.subi %x_first, %shift : index
  %x_left = arith.subi %x_size, %x_first : index
  %y_left = arith.subi %y_size, %y_first : index
  %left = arith.minsi %x_left, %y_left : index
  %count = arith.maxsi %left, %c0 : index
  return %count, %x_first, %y_first : index, index, index
}

func.func private @repair(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %n = memref.dim %x_images, %c0 : !x_images
  %depth = memref.dim %x_images, %c1 : !x_images
  %height = memref.dim %x_images, %c2 : !x_images
  %width = memref.dim %x_images, %c3 : !x_images
  %c = memref.dim %x_images, %c4 : !x_images
  %k = memref.dim %w_images, %c0 : !w_images
  %t = memref.dim %w_images, %c1 : !w_images
  %r = memref.dim %w_images, %c2 : !w_images
  %s = memref.dim %w_images, %c3 : !w_images
  %z = memref.dim %y_images, %c1 : !y_images
  %p = memref.dim %y_images, %c2 : !y_images
  %q = memref.dim %y_images, %c3 : !y_images
  %dilation_d = arith.constant ${DILATION_D} : index
  %dilation_h = arith.constant ${DILATION_H} : index
  %dilation_w = arith.constant ${DILATION_W} : index
  %pad_d = arith.constant ${PAD_D} : index
  %pad_h = arith.constant ${PAD_H} : index
  %pad_w = arith.constant ${PAD_W} : index
  %zero = arith.constant dense<0.0> : !sums
  tile.grid (%tap_d, %tap_h, %tap_w, %i, %j) to (%t, %r, %s, %k, %c) step (1, 1, 1, 32, 32) warps 4 {
    %found = tile.load %w_images[%i, %tap_d, %tap_h, %tap_w, %j] dims [0, 4] : !w_images -> !taps
    %is_nan = arith.cmpf uno, %found, %found : !taps
    %flags = arith.extui %is_nan : tensor<32x32xi1> to tensor<32x32xi32>
    %in_rows = tile.reduce <add> %flags dim 1 : tensor<32x32xi32> -> tensor<32xi32>
    %total = tile.reduce <add> %in_rows dim 0 : tensor<32xi32> -> tensor<i32>
    %nans = tensor.extract %total[] : tensor<i32>
    %none = arith.constant 0 : i32
    %has_nan = arith.cmpi ne, %nans, %none : i32
    scf.if %has_nan {
      %count_d, %x_front, %y_front = func.call @find_overlap(%depth, %z, %tap_d, %dilation_d, %pad_d) : !overlapping
      %count_h, %x_top, %y_top = func.call @find_overlap(%height, %p, %tap_h, %dilation_h, %pad_h) : !overlapping
      %count_w, %x_left, %y_left = func.call @find_overlap(%width, %q, %tap_w, %dilation_w, %pad_w) : !overlapping
      %slices = arith.muli %n, %count_d : index
      %lines = arith.muli %slices, %count_h : index
      %pixels = arith.muli %lines, %count_w : index
      %x_part = tile.view %x_images sizes (%pixels, %c) map #overlap[%count_d, %count_h, %count_w, %x_front, %x_top, %x_left]
        : !x_images -> !x_part
      %y_part = tile.view %y_images sizes (%pixels, %k) map #overlap[%count_d, %count_h, %count_w, %y_front, %y_top, %y_left]
        : !y_images -> !y_part
      %sums = scf.for %at = %c0 to %pixels step %c32 iter_args(%acc = %zero) -> (!sums) {
        %a = tile.load %y_part[%at, %i] : !y_part -> tensor<32x32x${Y_TYPE}>
        %b = tile.load %x_part[%at, %j] : !x_part -> tensor<32x32x${X_TYPE}>
        %next = tile.gemm %a, %b, %acc {transpose_a${TF32 ? ", tf32" : ""}} : tensor<32x32x${Y_TYPE}>, tensor<32x32x${X_TYPE}>, !sums
        scf.yield %next : !sums
      } {tile.stages = 1}
      %staged = tile.alloc : !staged
      tile.store %sums, %staged : !sums, !staged
      tile.copy %staged to %w_images[%i, %tap_d, %tap_h, %tap_w, %j] dims [0, 4] : !staged to !w_images
    }
  }
  return
}
$end
