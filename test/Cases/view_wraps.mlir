// A view's arithmetic wraps, so that products of arguments keep neither sign nor divisor.
// RUN: tile-fuzz %s --arch=sm_80,sm_90

!view = memref<4xi32, #tile.view>

// 3 * 6148914691236517206 is 2, whose remainder is not that of a multiple of 3.
func.func @remainder(%x: memref<3xi32> {fuzz.data = dense<[10, 11, 12]> : tensor<3xi32>},
    %y: memref<4xi32> {fuzz.expect = dense<[12, 10, 11, 12]> : tensor<4xi32>},
    %s: index {fuzz.value = 6148914691236517206}) attributes {fuzz.general} {
  %c3 = arith.constant 3 : index
  %start = arith.muli %s, %c3 : index
  %v = tile.view %x map affine_map<(i)[a] -> ((i + a) mod 3)>[%start] : memref<3xi32> -> !view
  tile.grid () to () step () { tile.copy %v to %y : !view to memref<4xi32> }
  return
}

// 4 * 2^62 is zero, so dividing by 4 does not give 2^62 back.
func.func @quotient(%x: memref<3xi32> {fuzz.data = 5}, %y: memref<4xi32> {fuzz.expect = 5},
    %s: index {fuzz.value = 4611686018427387904}) attributes {fuzz.general} {
  %c4 = arith.constant 4 : index
  %start = arith.muli %s, %c4 : index
  %v = tile.view %x map affine_map<(i)[a] -> ((i + a) floordiv 4)>[%start] : memref<3xi32> -> !view
  tile.grid () to () step () { tile.copy %v to %y : !view to memref<4xi32> }
  return
}

// Rounding up does not add the divisor first.
func.func @ceiling(%x: memref<2xi32> {fuzz.data = dense<[10, 11]> : tensor<2xi32>},
    %y: memref<4xi32> {fuzz.expect = dense<[10, 11, 11, 11]> : tensor<4xi32>},
    %s: index {fuzz.value = 9223372036854775807}) attributes {fuzz.general} {
  %v = tile.view %x map affine_map<(i)[a] -> (i ceildiv a)>[%s] : memref<2xi32> -> !view
  tile.grid () to () step () { tile.copy %v to %y : !view to memref<4xi32> }
  return
}
