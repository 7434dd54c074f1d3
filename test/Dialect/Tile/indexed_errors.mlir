// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: memref<9x8xf32>, %r: tensor<4xi32>) {
  // expected-error @below {{needs a tile whose shape starts with that of its rows}}
  %0 = tile.gather %x rows %r : memref<9x8xf32>, tensor<4xi32> -> tensor<5x8xf32>
  return
}

// -----

func.func @f(%x: memref<9xf32>, %r: tensor<4xi32>) {
  // expected-error @below {{needs 2 axes, one to count rows and the rest for a row}}
  %0 = tile.gather %x rows %r : memref<9xf32>, tensor<4xi32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%x: memref<9x8xf32>, %r: tensor<4xi32>, %i: index) {
  // expected-error @below {{needs an index for each of the 2 axes}}
  %0 = tile.gather %x[%i] rows %r : memref<9x8xf32>, tensor<4xi32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%x: memref<9x8xf32>, %r: tensor<4xi32>, %s: memref<?x8xf32, #tile.shared>) {
  // expected-error @below {{needs a target of static shape}}
  tile.gather_copy %x rows %r to %s : memref<9x8xf32>, tensor<4xi32> to memref<?x8xf32, #tile.shared>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>, %y: memref<9x8xf32>, %r: tensor<4xi32>) {
  // expected-error @below {{'dims' must name different axes}}
  tile.scatter %v, %y dims [1, 1] rows %r : tensor<4x8xf32>, memref<9x8xf32>, tensor<4xi32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>, %y: memref<64x8xf32, #tile.tmem>) {
  // expected-error @below {{cannot reach tensor memory}}
  tile.atomic <add> %v, %y : tensor<4x8xf32>, memref<64x8xf32, #tile.tmem>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>, %y: memref<4x8xi8>) {
  // expected-error @below {{needs a memref whose elements have at least 16 bits, not 'i8'}}
  tile.atomic <add> %v, %y : tensor<4x8xf32>, memref<4x8xi8>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>, %y: memref<4x8xi32>) {
  // expected-error @below {{<maximumf> does not apply to 'i32'}}
  tile.atomic <maximumf> %v, %y : tensor<4x8xf32>, memref<4x8xi32>
  return
}

// -----

func.func @f(%v: tensor<4xindex>, %y: memref<4xi64>) {
  // expected-error @below {{takes integers or floats}}
  tile.atomic <add> %v, %y : tensor<4xindex>, memref<4xi64>
  return
}

// -----

func.func @f(%x: memref<4x8xi4>) {
  // expected-error @below {{needs an axis of}}
  %0 = tile_gpu.bytes %x axis 2 : memref<4x8xi4> -> memref<4x4xi8>
  return
}

// -----

func.func @combiner_and_expected(%v: tensor<i32>, %x: memref<i32>) {
  // expected-error @below {{takes a combiner or an expected value, but not both}}
  %0 = tile.atomic_rmw <add> %v, %x expected %v : tensor<i32>, memref<i32>
  return
}

// -----

func.func @exchange_of_bytes(%v: tensor<i8>, %x: memref<i8>) {
  // expected-error @below {{needs a memref whose elements have at least 16 bits}}
  %0 = tile.atomic_rmw %v, %x : tensor<i8>, memref<i8>
  return
}

// -----

func.func @rmw_converts(%v: tensor<i32>, %x: memref<f32>) {
  // expected-error @below {{all of {value, target} have same element type}}
  %0 = tile.atomic_rmw <add> %v, %x : tensor<i32>, memref<f32>
  return
}
