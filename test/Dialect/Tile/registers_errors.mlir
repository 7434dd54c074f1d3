// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @integer_combiner(%x: tensor<4x6xf32>) {
  // expected-error @below {{<maxsi> does not apply to 'f32'}}
  %0 = tile.reduce <maxsi> %x dim 0 : tensor<4x6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @float_combiner(%x: tensor<4x6xi32>) {
  // expected-error @below {{<maximumf> does not apply to 'i32'}}
  %0 = tile.reduce <maximumf> %x dim 0 : tensor<4x6xi32> -> tensor<6xi32>
  return
}

// -----

func.func @reduce_past_the_rank(%x: tensor<4x6xf32>) {
  // expected-error @below {{dim 2 is not a coordinate of}}
  %0 = tile.reduce <add> %x dim 2 : tensor<4x6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @reduce_negative_dim(%x: tensor<4x6xf32>) {
  // expected-error @below {{dim -1 is not a coordinate of}}
  %0 = tile.reduce <add> %x dim -1 : tensor<4x6xf32> -> tensor<4xf32>
  return
}

// -----

func.func @partial_past_the_rank(%x: tensor<4x6xf32>) {
  // expected-error @below {{dim 2 is not a coordinate of}}
  %0 = tile.reduce <add> %x dim 2 {partial} : tensor<4x6xf32> -> tensor<4x2xf32>
  return
}

// -----

func.func @reduce_to_another_shape(%x: tensor<4x6xf32>) {
  // expected-error @below {{expects a result of shape [6]}}
  %0 = tile.reduce <add> %x dim 0 : tensor<4x6xf32> -> tensor<4xf32>
  return
}

// -----

func.func @converting_reduce(%x: tensor<4x6xf32>) {
  // expected-error @below {{all of {source, result} have same element type}}
  %0 = tile.reduce <add> %x dim 0 : tensor<4x6xf32> -> tensor<6xf64>
  return
}

// -----

func.func @broadcast_past_the_rank(%x: tensor<4x6xf32>) {
  // expected-error @below {{dim 3 is not a coordinate of}}
  %0 = tile.broadcast %x dim 3 : tensor<4x6xf32> -> tensor<4x6x2xf32>
  return
}

// -----

func.func @broadcast_of_another_shape(%x: tensor<4x6xf32>) {
  // expected-error @below {{expects a source of shape [6, 2]}}
  %0 = tile.broadcast %x dim 0 : tensor<4x6xf32> -> tensor<4x6x2xf32>
  return
}

// -----

func.func @short_order(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs a permutation of the 2 coordinates, not [0]}}
  %0 = tile.transpose %x [0] : tensor<4x6xf32> -> tensor<4x6xf32>
  return
}

// -----

func.func @repeated_coordinate(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs a permutation of the 2 coordinates, not [1, 1]}}
  %0 = tile.transpose %x [1, 1] : tensor<4x6xf32> -> tensor<6x6xf32>
  return
}

// -----

func.func @coordinate_past_the_rank(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs a permutation of the 2 coordinates, not [0, 2]}}
  %0 = tile.transpose %x [0, 2] : tensor<4x6xf32> -> tensor<4x6xf32>
  return
}

// -----

func.func @negative_coordinate(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs a permutation of the 2 coordinates, not [0, -1]}}
  %0 = tile.transpose %x [0, -1] : tensor<4x6xf32> -> tensor<4x6xf32>
  return
}

// -----

func.func @transpose_to_another_shape(%x: tensor<4x6xf32>) {
  // expected-error @below {{expects a result of shape [6, 4]}}
  %0 = tile.transpose %x [1, 0] : tensor<4x6xf32> -> tensor<4x6xf32>
  return
}

// -----

func.func @missing_offset(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs an offset and a size for each coordinate}}
  %0 = tile.slice %x [0] : tensor<4x6xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @slice_of_lower_rank(%x: tensor<4x6xf32>) {
  // expected-error @below {{needs an offset and a size for each coordinate}}
  %0 = tile.slice %x [0, 0] : tensor<4x6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @slice_past_the_end(%x: tensor<4x6xf32>) {
  // expected-error @below {{takes 3 elements at offset 4, outside}}
  %0 = tile.slice %x [0, 4] : tensor<4x6xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @slice_before_the_start(%x: tensor<4x6xf32>) {
  // expected-error @below {{takes 2 elements at offset -1, outside}}
  %0 = tile.slice %x [-1, 0] : tensor<4x6xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @reshaping_conversion(%x: tensor<4x6xf32>) {
  // expected-error @below {{expects a result of shape [4, 6]}}
  %0 = tile.convert_layout %x : tensor<4x6xf32> -> tensor<6x4xf32>
  return
}

// -----

func.func @iota_past_the_rank() {
  // expected-error @below {{dim 0 is not a coordinate of}}
  %0 = tile.iota dim 0 : tensor<i32>
  return
}

// -----

func.func @float_iota() {
  // expected-error @below {{signless integer or index values}}
  %0 = tile.iota dim 0 : tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{needs at least one source, and a result for each}}
  %0 = tile.combine %v, %v dim 1 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>, %w: tensor<4x9xf32>) {
  // expected-error @below {{expects a source of shape [4, 8]}}
  %0:2 = tile.combine %v, %w dim 1 : tensor<4x8xf32>, tensor<4x9xf32> -> tensor<4xf32>, tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{expects a result of shape [4]}}
  %0 = tile.combine %v dim 1 : tensor<4x8xf32> -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{cannot reduce 'tensor<4x8xf32>' to 'tensor<4xf16>'}}
  %0 = tile.combine %v dim 1 : tensor<4x8xf32> -> tensor<4xf16> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{needs a region that takes ('f32') twice}}
  %0 = tile.combine %v dim 1 : tensor<4x8xf32> -> tensor<4xf32> {
  ^bb0(%a: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{needs a region that ends in a tile.yield of ('f32')}}
  %0 = tile.combine %v dim 1 : tensor<4x8xf32> -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a, %b : f32, f32
  }
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{<maxsi> does not apply to 'f32'}}
  %0 = tile.scan <maxsi> %v dim 1 : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{dim 2 is not a coordinate}}
  %0 = tile.scan <add> %v dim 2 : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{expects a result of shape [4, 8]}}
  %0 = tile.scan <add> %v dim 0 : tensor<4x8xf32> -> tensor<8x4xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{cannot make 'tensor<33xf32>' of 32 elements}}
  %0 = tile.reshape %v : tensor<4x8xf32> -> tensor<33xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{expects a part of shape [8, 8]}}
  %0 = tile.join %v, %v dim 1 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8x16xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{needs parts of 'f16'}}
  %0 = tile.join %v dim 1 : tensor<4x8xf32> -> tensor<4x8xf16>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{has parts of 7 elements in all along dim 1}}
  %0:2 = tile.split %v dim 1 : tensor<4x8xf32> -> tensor<4x3xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @f(%v: tensor<4x8xf32>) {
  // expected-error @below {{takes up to 8 scalars, and then at most one tile}}
  tile.print "two", %v, %v : tensor<4x8xf32>, tensor<4x8xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{cannot have a null character in its label}}
  tile.print "a\00b"
  return
}

// -----

func.func @f(%v: tensor<4x8xi8>) {
  // expected-error @below {{expects a result of shape [4, 16]}}
  %0 = tile_gpu.unpack %v dim 1 : tensor<4x8xi8> -> tensor<8x8xf16>
  return
}

// -----

func.func @scan_shape(%v: tensor<8xi32>) {
  // expected-error @below {{expects a result of shape [8]}}
  %0 = tile.associative_scan %v dim 0 : tensor<8xi32> -> tensor<4xi32> {
  ^bb0(%a: i32, %b: i32):
    tile.yield %a : i32
  }
  return
}

// -----

func.func @scan_region(%v: tensor<8xi32>) {
  // expected-error @below {{needs a region that takes ('i32') twice}}
  %0 = tile.associative_scan %v dim 0 : tensor<8xi32> -> tensor<8xi32> {
  ^bb0(%a: i32):
    tile.yield %a : i32
  }
  return
}

// -----

func.func @dynamic_slice_rank(%v: tensor<8x8xi32>, %i: index) {
  // expected-error @below {{needs an offset and a size for each coordinate}}
  %0 = tile.dynamic_slice %v[%i] : tensor<8x8xi32> -> tensor<1x8xi32>
  return
}

// -----

func.func @assume_nothing(%n: i32) {
  // expected-error @below {{states nothing: it needs min, max or multiple_of}}
  %0 = tile.assume %n : i32
  return
}

// -----

func.func @assume_impossible(%n: i32) {
  // expected-error @below {{is true of no value of type 'i32'}}
  %0 = tile.assume %n min 1 max 7 multiple_of 8 : i32
  return
}

// -----

func.func @assume_huge_divisor(%n: i8) {
  // expected-error @below {{has a divisor that 'i8' cannot hold}}
  %0 = tile.assume %n multiple_of 256 : i8
  return
}
