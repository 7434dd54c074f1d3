// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-DAG: #[[ACC:.*]] = #tile.layout<[16, 8], register = [d1 mod 2, d0 div 8 mod 2], lane = [d1 div 2 mod 4, d0 mod 8], warp = [any 4]>
#accumulator = #tile.layout<[16, 8], warp = [any 4],
    register = [d1 mod 2, d0 div 8 mod 2], lane = [d1 div 2 mod 4, d0 mod 8]>
// CHECK-DAG: #[[ROWS:.*]] = #tile.layout<[100, 32], offset = [d1 mod 32, d0 mod 128], swizzle = 128, atom = 32>
#rows = #tile.layout<[100, 32], offset = [d1 mod 32, d0 mod 128], swizzle = 128, atom = 32>

// CHECK: @layouts(%{{.*}}: tensor<16x8xf32, #[[ACC]]>, %{{.*}}: memref<100x32xf16, #tile.shared<#[[ROWS]]>>)
func.func @layouts(%r: tensor<16x8xf32, #accumulator>,
                   %s: memref<100x32xf16, #tile.shared<#rows>>) {
  return
}

// CHECK-LABEL: @access
func.func @access(%x: memref<?x?xf16>) {
  // CHECK: {access = #tile.access<dim = 1, width = 2, interior_width = 8, realigned = true, below = [0], above = [0, 1]>}
  %0 = tile.load %x {access = #tile.access<dim = 1, width = 2,
      above = [0, 1], realigned = true, below = [0], interior_width = 8>}
    : memref<?x?xf16> -> tensor<8x8xf16>
  return
}

// CHECK-LABEL: @facts
// CHECK-SAME: {tile.align = 16 : i64, tile.may_alias, tile.multiple_of = [1, 8]}
// CHECK-SAME: {tile.stride_multiple_of = [8, 1], tile.unit_stride = 1 : i64}
// CHECK-SAME: {tile.at_most = 1024 : i64, tile.multiple_of = 4 : i64}
func.func @facts(
    %x: memref<?x?xf16> {tile.align = 16, tile.multiple_of = [1, 8],
                         tile.may_alias},
    %y: memref<?x?xf16, strided<[?, ?]>> {tile.stride_multiple_of = [8, 1],
                                          tile.unit_stride = 1},
    %n: index {tile.multiple_of = 4, tile.at_most = 1024}) {
  // CHECK: } {tile.stages = 3 : i64}
  scf.for %i = %n to %n step %n {
  } {tile.stages = 3}
  return
}
