// Index tiles that only count become windows and views.

// RUN: split-file %s %t
// DEFINE: %{check} = tile-run --device=sim --check --explain

// RUN: %{check} %t/rows.mlir --arch=sm_90 --arg random --arg random --arg 150 2>&1 | FileCheck %s --check-prefix=ROWS
// RUN: %{check} %t/rows.mlir --arch=sm_90 --arg random --arg random --arg -3
// RUN: %{check} %t/rows.mlir --arch=sm_80 --arg random --arg random --arg 2147483647
// ROWS-COUNT-2: index tile is raised to a window
// ROWS: copy uses TMA, up to the subview's end

// RUN: %{check} %t/flat.mlir --arch=sm_90 2>&1 | FileCheck %s --check-prefix=FLAT
// FLAT-COUNT-2: index tile is raised to a view
// FLAT: load moves 16 bytes at a time
// FLAT: store moves 16 bytes at a time

// In eight bits, the last rows wrap round and lie outside.
// RUN: %{check} %t/wraps.mlir --arch=sm_90 2>&1 | FileCheck %s --check-prefix=WRAPS
// WRAPS: index tile is not raised: it may wrap round

// RUN: %{check} %t/empty.mlir --arch=sm_90 --arg ones --arg ones --arg 9

//--- rows.mlir
!x = memref<200x64xf16>
!rows = tensor<64xi32>
!tile = tensor<64x64xf16>
!acc = tensor<64x64xf32>
func.func @rows(%x: !x, %y: memref<64x64xf32>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  tile.grid () to () step () {
    %iota = tile.iota dim 0 : !rows
    %limit = tensor.splat %n : !rows
    %nowhere = arith.constant dense<-1> : !rows
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %j = %c0 to %c256 step %c64 iter_args(%acc = %zero) -> (!acc) {
      %j32 = arith.index_cast %j : index to i32
      %first = tensor.splat %j32 : !rows
      %all = arith.addi %first, %iota : !rows
      %seen = arith.cmpi slt, %all, %limit : !rows
      %rows = arith.select %seen, %all, %nowhere : tensor<64xi1>, !rows
      %v = tile.gather %x rows %rows : !x, !rows -> !tile
      %next = tile.gemm %v, %v, %acc {transpose_a} : !tile, !tile, !acc
      scf.yield %next : !acc
    } {tile.stages = 2, tile.split = 1}
    tile.atomic <add> %sum, %y rows %iota : !acc, memref<64x64xf32>, !rows
  }
  return
}

//--- flat.mlir
!x = memref<4096xf32>
!places = tensor<32x64xi32>
func.func @flat(%x: !x, %y: !x) {
  tile.grid (%i) to (50) step (32) {
    %i32 = arith.index_cast %i : index to i32
    %first = tensor.splat %i32 : tensor<32xi32>
    %iota = tile.iota dim 0 : tensor<32xi32>
    %own = arith.addi %first, %iota : tensor<32xi32>
    %rows = tile.broadcast %own dim 1 : tensor<32xi32> -> !places
    %columns = tile.iota dim 1 : !places
    %pitch = arith.constant dense<80> : !places
    %starts = arith.muli %rows, %pitch : !places
    %all = arith.addi %starts, %columns : !places
    %last_row = arith.constant dense<49> : !places
    %width = arith.constant dense<60> : !places
    %in_rows = arith.cmpi sle, %rows, %last_row : !places
    %in_columns = arith.cmpi sgt, %width, %columns : !places
    %seen = arith.andi %in_rows, %in_columns : tensor<32x64xi1>
    %nowhere = arith.constant dense<-1> : !places
    %places = arith.select %seen, %all, %nowhere : tensor<32x64xi1>, !places
    %v = tile.gather %x rows %places : !x, !places -> tensor<32x64xf32>
    tile.scatter %v, %y rows %places : tensor<32x64xf32>, !x, !places
  }
  return
}

//--- wraps.mlir
func.func @wraps(%x: memref<200xf32>, %y: memref<64xf32>) {
  tile.grid () to () step () {
    %iota = tile.iota dim 0 : tensor<64xi8>
    %first = arith.constant dense<100> : tensor<64xi8>
    %rows = arith.addi %first, %iota : tensor<64xi8>
    %v = tile.gather %x rows %rows : memref<200xf32>, tensor<64xi8> -> tensor<64xf32>
    tile.store %v, %y : tensor<64xf32>, memref<64xf32>
  }
  return
}

//--- empty.mlir
func.func @empty(%x: memref<20x0xf32>, %y: memref<16x8xf32>, %n: i32) {
  tile.grid () to () step () {
    %iota = tile.iota dim 0 : tensor<16xi32>
    %ends = tensor.splat %n : tensor<16xi32>
    %is_inside = arith.cmpi slt, %iota, %ends : tensor<16xi32>
    %nowhere = arith.constant dense<-1> : tensor<16xi32>
    %rows = arith.select %is_inside, %iota, %nowhere : tensor<16xi1>, tensor<16xi32>
    %v = tile.gather %x rows %rows : memref<20x0xf32>, tensor<16xi32> -> tensor<16x8xf32>
    tile.store %v, %y : tensor<16x8xf32>, memref<16x8xf32>
  }
  return
}
