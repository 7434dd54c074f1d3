// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @global_buffer() {
  // expected-error @below {{must be shared memref}}
  %0 = tile.alloc : memref<8xf32>
  return
}

// -----

func.func @dynamic_buffer() {
  // expected-error @below {{needs static, positive sizes}}
  %0 = tile.alloc : memref<?xf32, #tile.shared>
  return
}

// -----

func.func @empty_buffer() {
  // expected-error @below {{needs static, positive sizes}}
  %0 = tile.alloc : memref<0xf32, #tile.shared>
  return
}

// -----

func.func @strided_buffer() {
  // expected-error @below {{takes no strides: pin a layout in #tile.shared}}
  %0 = tile.alloc : memref<8xf32, strided<[2]>, #tile.shared>
  return
}

// -----

func.func @no_slots() {
  // expected-error @below {{whose value is positive}}
  %0 = tile.alloc slots 0 : memref<8xf32, #tile.shared>
  return
}

// -----

func.func @layout_of_another_shape() {
  // expected-error @below {{has shape 8, but its layout is for 4}}
  %0 = tile.alloc
    : memref<8xf32, #tile.shared<#tile.layout<[4], offset = [d0 mod 4]>>>
  return
}

// -----

func.func @other_memory_space(%x: memref<8xf32, 5>) {
  // expected-error @below {{cannot reach the memory space of}}
  %0 = tile.load %x : memref<8xf32, 5> -> tensor<8xf32>
  return
}

// -----

func.func @missing_index(%x: memref<8x8xf32>, %i: index) {
  // expected-error @below {{needs an index for each of the 2 axes}}
  %0 = tile.load %x[%i] : memref<8x8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @empty_tile(%x: memref<8x8xf32>) {
  // expected-error @below {{needs a tile of positive sizes, not 4x0}}
  %0 = tile.load %x : memref<8x8xf32> -> tensor<4x0xf32>
  return
}

// -----

func.func @dynamic_tile(%x: memref<8x8xf32>) {
  // expected-error @below {{must be statically shaped tensor}}
  %0 = tile.load %x : memref<8x8xf32> -> tensor<?xf32>
  return
}

// -----

func.func @tile_of_higher_rank(%x: memref<8x8xf32>) {
  // expected-error @below {{has a tile of rank 3, but}}
  %0 = tile.load %x : memref<8x8xf32> -> tensor<2x2x2xf32>
  return
}

// -----

func.func @too_few_dims(%x: memref<8x8xf32>) {
  // expected-error @below {{has a tile of rank 2, but 'dims' names 1 axes}}
  %0 = tile.load %x dims [0] : memref<8x8xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @repeated_dim(%x: memref<8x8xf32>) {
  // expected-error @below {{'dims' must name different axes}}
  %0 = tile.load %x dims [1, 1] : memref<8x8xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @negative_dim(%x: memref<8x8xf32>) {
  // expected-error @below {{'dims' must name different axes}}
  %0 = tile.load %x dims [-1] : memref<8x8xf32> -> tensor<2xf32>
  return
}

// -----

func.func @dim_past_the_rank(%x: memref<8x8xf32>, %v: tensor<2xf32>) {
  // expected-error @below {{'dims' must name different axes}}
  tile.store %v, %x dims [2] : tensor<2xf32>, memref<8x8xf32>
  return
}

// -----

func.func @fill_of_another_type(%x: memref<8x8xf32>, %pad: f16) {
  // expected-error @below {{needs a fill of type 'f32', not 'f16'}}
  %0 = "tile.load"(%x, %pad) <{operandSegmentSizes = array<i32: 1, 0, 1>}>
    : (memref<8x8xf32>, f16) -> tensor<8xf32>
  return
}

// -----

func.func @converting_load(%x: memref<8x8xf32>) {
  // expected-error @below {{all of {source, result} have same element type}}
  %0 = tile.load %x : memref<8x8xf32> -> tensor<8xf16>
  return
}

// -----

func.func @converting_store(%x: memref<8x8xf32>, %v: tensor<8xf16>) {
  // expected-error @below {{all of {value, target} have same element type}}
  tile.store %v, %x : tensor<8xf16>, memref<8x8xf32>
  return
}

// -----

func.func @copy_without_a_shape(%x: memref<8x8xf32>, %i: index) {
  // expected-error @below {{needs 'shape [...]', or one side of static shape without indices}}
  tile.copy %x[%i, %i] to %x[%i, %i] : memref<8x8xf32> to memref<8x8xf32>
  return
}

// -----

func.func @dynamic_copy_without_a_shape(%x: memref<?xf32>) {
  // expected-error @below {{needs 'shape [...]'}}
  tile.copy %x to %x : memref<?xf32> to memref<?xf32>
  return
}

// -----

func.func @copy_between_shapes(%x: memref<8x8xf32>, %y: memref<4x16xf32>) {
  // expected-error @below {{copies a whole 8x8 tile to a whole 4x16 tile}}
  tile.copy %x to %y : memref<8x8xf32> to memref<4x16xf32>
  return
}

// -----

func.func @copy_of_negative_size(%x: memref<8x8xf32>) {
  // expected-error @below {{needs a tile of positive sizes, not -2}}
  tile.copy %x to %x shape [-2] : memref<8x8xf32> to memref<8x8xf32>
  return
}

// -----

func.func @copy_to_too_few_axes(%x: memref<8x8xf32>, %y: memref<?xf32>) {
  // expected-error @below {{has a tile of rank 2, but}}
  tile.copy %x to %y : memref<8x8xf32> to memref<?xf32>
  return
}

// -----

func.func @unknown_family(%x: memref<8x8xf32>) {
  // expected-error @+2 {{to be one of: registers, cp_async, tma}}
  // expected-error @below {{failed to parse}}
  tile.copy %x to %x via dma : memref<8x8xf32> to memref<8x8xf32>
  return
}
