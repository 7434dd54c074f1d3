// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-LABEL: @reduce
func.func @reduce(%f: tensor<3x48xf32>, %i: tensor<5xi8>) {
  // CHECK: tile.reduce <add> %{{.*}} dim 1 : tensor<3x48xf32> -> tensor<3xf32>
  %0 = tile.reduce <add> %f dim 1 : tensor<3x48xf32> -> tensor<3xf32>
  // CHECK: tile.reduce <maxnumf> %{{.*}} dim 0 : tensor<3x48xf32> -> tensor<48xf32>
  %1 = tile.reduce <maxnumf> %f dim 0 : tensor<3x48xf32> -> tensor<48xf32>
  // CHECK: tile.reduce <xori> %{{.*}} dim 0 : tensor<5xi8> -> tensor<i8>
  %2 = tile.reduce <xori> %i dim 0 : tensor<5xi8> -> tensor<i8>
  return
}

// CHECK-LABEL: @rearrange
func.func @rearrange(%x: tensor<6x10xf16>) {
  // CHECK: tile.broadcast %{{.*}} dim 2 : tensor<6x10xf16> -> tensor<6x10x3xf16>
  %0 = tile.broadcast %x dim 2 : tensor<6x10xf16> -> tensor<6x10x3xf16>
  // CHECK: tile.transpose %{{.*}} [2, 0, 1] : tensor<6x10x3xf16> -> tensor<3x6x10xf16>
  %1 = tile.transpose %0 [2, 0, 1] : tensor<6x10x3xf16> -> tensor<3x6x10xf16>
  // CHECK: tile.slice %{{.*}} [5, 3] : tensor<6x10xf16> -> tensor<1x7xf16>
  %2 = tile.slice %x [5, 3] : tensor<6x10xf16> -> tensor<1x7xf16>
  // CHECK: tile.convert_layout %{{.*}} : tensor<6x10xf16> -> tensor<6x10xf16>
  %3 = tile.convert_layout %x : tensor<6x10xf16> -> tensor<6x10xf16>
  // CHECK: tile.iota dim 1 : tensor<4x6xindex>
  %4 = tile.iota dim 1 : tensor<4x6xindex>
  return
}

// CHECK-LABEL: @collectives
func.func @collectives(%v: tensor<4x8xf32>, %i: index) {
  // CHECK: tile.combine %{{.*}} dim 1 : tensor<4x8xf32> -> tensor<4xf32> {
  %0 = tile.combine %v dim 1 : tensor<4x8xf32> -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  // CHECK: tile.scan <add> %{{.*}} dim 1 {exclusive} : tensor<4x8xf32> -> tensor<4x8xf32>
  %1 = tile.scan <add> %v dim 1 {exclusive} : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK: tile.reshape %{{.*}} : tensor<4x8xf32> -> tensor<32xf32>
  %2 = tile.reshape %v : tensor<4x8xf32> -> tensor<32xf32>
  // CHECK: tile.join %{{.*}}, %{{.*}} dim 0 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8x8xf32>
  %3 = tile.join %v, %v dim 0 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8x8xf32>
  // CHECK: tile.split %{{.*}} dim 1 : tensor<4x8xf32> -> tensor<4x3xf32>, tensor<4x5xf32>
  %4:2 = tile.split %v dim 1 : tensor<4x8xf32> -> tensor<4x3xf32>, tensor<4x5xf32>
  // CHECK: tile.print "v", %{{.*}}, %{{.*}} : index, tensor<4x8xf32>
  tile.print "v", %i, %v : index, tensor<4x8xf32>
  // The next op's result is no operand of these.
  // CHECK-NEXT: tile.print "alone"{{$}}
  tile.print "alone"
  %5 = arith.addi %i, %i : index
  // CHECK: tile_gpu.await_gemms pending 0{{$}}
  tile_gpu.await_gemms pending 0
  %6 = arith.addi %i, %i : index
  return
}

// CHECK-LABEL: func.func @scan_flags
// CHECK-NEXT: tile.scan <add> %{{.*}} dim 0 {exclusive} :
// CHECK-NEXT: tile.scan <add> %{{.*}} dim 0 {reverse} :
// CHECK-NEXT: tile.scan <add> %{{.*}} dim 0 {exclusive, reverse} :
func.func @scan_flags(%v: tensor<8xi32>) {
  %0 = tile.scan <add> %v dim 0 {exclusive} : tensor<8xi32> -> tensor<8xi32>
  %1 = tile.scan <add> %v dim 0 {reverse} : tensor<8xi32> -> tensor<8xi32>
  %2 = tile.scan <add> %v dim 0 {exclusive, reverse} : tensor<8xi32> -> tensor<8xi32>
  return
}
