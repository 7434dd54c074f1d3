// DEFINE: %{lines} = FileCheck %s --match-full-lines
// RUN: tile-run %s --entry=small --device=reference | %{lines}
// RUN: tile-run %s --entry=small --device=sim --arch=sm_70 | %{lines}
// RUN: tile-run %s --entry=small --device=sim --arch=sm_90 --check | %{lines}
// RUN: %{on-all} %s
// RUN: %if ptxas %{ tile-compile %s --arch=sm_90 | %ptxas -arch=sm_90a -o %t - %}

// CHECK-NOT: {{.+}}
// CHECK: 100% here -3 0.5 1
// CHECK-NEXT: tile -3 [0, 0] 0 0.5 1 1.5 2 2.5 3 3.5
// CHECK-NEXT: tile -3 [0, 8] 4 4.5
// CHECK-NEXT: tile -3 [1, 0] 0 0.5 1 1.5 2 2.5 3 3.5
// CHECK-NEXT: tile -3 [1, 8] 4 4.5
// CHECK-NEXT: done
// CHECK-NOT: tile -3{{.*}}
func.func @small() {
  tile.grid () to () step () {
    %i = arith.constant -3 : index
    %half = arith.constant 0.5 : f16
    %true = arith.constant true
    tile.print "100% here", %i, %half, %true : index, f16, i1
    %count = tile.iota dim 1 : tensor<2x10xi32>
    %real = arith.sitofp %count : tensor<2x10xi32> to tensor<2x10xf16>
    %halves = tensor.splat %half : tensor<2x10xf16>
    %v = arith.mulf %real, %halves : tensor<2x10xf16>
    tile.print "tile", %i, %v : index, tensor<2x10xf16>
    tile.print "done"
  }
  return
}

// Each line comes once, whichever warps hold the tile.
func.func @large(%x: memref<80x33xi8>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (80) step (40) warps 3 {
    %v = tile.load %x[%i, %c0] : memref<80x33xi8> -> tensor<40x33xi8>
    tile.print "x", %i, %v : index, tensor<40x33xi8>
  }
  return
}
