// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-check-program

func.func @rank(%x: memref<8x8xf32>) {
  // expected-error @+1 {{needs a map from 1 coordinates to 2, not from 1 to 1}}
  %v = tile.view %x map affine_map<(i) -> (i)> : memref<8x8xf32> -> memref<4xf32, #tile.view>
  return
}

// -----

func.func @symbols(%x: memref<8xf32>) {
  // expected-error @+1 {{gives 0 symbols to a map of 1}}
  %v = tile.view %x map affine_map<(i)[s] -> (i + s)> : memref<8xf32> -> memref<4xf32, #tile.view>
  return
}

// -----

func.func @sizes(%x: memref<8xf32>) {
  // expected-error @+1 {{gives 0 sizes to 'memref<?xf32, #tile.view>', which leaves 1 open}}
  %v = tile.view %x map affine_map<(i) -> (i)> : memref<8xf32> -> memref<?xf32, #tile.view>
  return
}

// -----

func.func @space(%x: memref<8xf32>) {
  // expected-error @+1 {{yields a memref in #tile.view without strides}}
  %v = tile.view %x map affine_map<(i) -> (i)> : memref<8xf32> -> memref<4xf32>
  return
}

// -----

func.func @divisor(%x: memref<8xf32>) {
  // expected-error @+1 {{has a map with a divisor that is not positive}}
  %v = tile.view %x map affine_map<(i) -> (i floordiv -2)> : memref<8xf32> -> memref<4xf32, #tile.view>
  return
}

// -----

func.func @shared() {
  tile.grid () to () step () {
    %s = tile.alloc : memref<8xf32, #tile.shared>
    // expected-error @+1 {{needs global memory or a view of it}}
    %v = tile.view %s map affine_map<(i) -> (i)> : memref<8xf32, #tile.shared> -> memref<4xf32, #tile.view>
  }
  return
}

// -----

func.func @selected(%x: memref<8xf32>, %first: i1) {
  %a = tile.view %x map affine_map<(i) -> (i)> : memref<8xf32> -> memref<4xf32, #tile.view>
  %b = tile.view %x map affine_map<(i) -> (i + 4)> : memref<8xf32> -> memref<4xf32, #tile.view>
  // expected-error @+1 {{cannot take or make a view}}
  %v = arith.select %first, %a, %b : memref<4xf32, #tile.view>
  return
}

// -----

// expected-error @+1 {{arguments are global memrefs and scalars}}
func.func @argument(%x: memref<8xf32, #tile.view>) {
  return
}
