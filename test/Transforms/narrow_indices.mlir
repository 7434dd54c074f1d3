// DEFINE: %{opt} = tile-opt %s --tile-check-program %{waits} --tile-narrow-indices
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=sm_80 --arg zeros:2

// 46340 is the largest number whose square fits.
// RUN: %{opt} -DMOST=46340 | FileCheck %s -DTYPE=i32
// RUN: %{check} -DMOST=46340 --arg -46340
// RUN: %{opt} -DMOST=46341 | FileCheck %s -DTYPE=index
// RUN: %{check} -DMOST=46341 --arg -46341

// CHECK: arith.muli %{{.*}} : [[TYPE]]
// As an unsigned number, a negative one does not fit.
// CHECK: arith.divui %{{.*}} : index

$param MOST = 1
func.func @square(%y: memref<2xi64>, %n: index {tile.at_most = ${MOST}}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tile.grid () to () step () {
    %square = arith.muli %n, %n : index
    %third = arith.divui %n, %c3 : index
    %first = arith.index_cast %square : index to i64
    %second = arith.index_cast %third : index to i64
    memref.store %first, %y[%c0] : memref<2xi64>
    memref.store %second, %y[%c1] : memref<2xi64>
  }
  return
}
