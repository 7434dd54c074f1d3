// Under fastmath each function is the hardware's instruction, with at most a
// scaling. None needs a library.
// RUN: tile-compile %s -DF=exp | FileCheck %s -DFAST=ex2
// RUN: tile-compile %s -DF=exp2 | FileCheck %s -DFAST=ex2
// RUN: tile-compile %s -DF=log | FileCheck %s -DFAST=lg2
// RUN: tile-compile %s -DF=rsqrt | FileCheck %s -DFAST=rsqrt
// RUN: tile-compile %s -DF=tanh | FileCheck %s -DFAST=tanh
// RUN: tile-run %s -DF=tanh --device=sim --arch=sm_70 --check
// RUN: tile-compile %s -DF=erf | not grep -E 'call|\.func'
// CHECK-NOT: fma
// CHECK: [[FAST]].approx
// CHECK-NOT: fma
$param F = exp
func.func @fast(%x: memref<128xf32> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<128xf32> -> tensor<128xf32>
    %w = math.${F} %v fastmath<afn> : tensor<128xf32>
    tile.store %w, %x : tensor<128xf32>, memref<128xf32>
  }
  return
}
