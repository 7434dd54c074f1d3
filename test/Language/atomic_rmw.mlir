// RUN: %{on-all} %s
// RUN: tile-fuzz %s --arch=sm_70,sm_90 -DT=f16
// RUN: tile-fuzz %s --arch=sm_80,sm_90 -DT=bf16
// RUN: tile-fuzz %s --arch=sm_70,sm_90 -DT=i16
// RUN: tile-fuzz %s --arch=sm_80 -DT=i64
// RUN: tile-fuzz %s --arch=sm_80 -DT=f64
// RUN: tile-compile %s --arch=sm_90 --entry=lock | FileCheck %s

$param T = f32
!tile = tensor<5x24x${T}>
!array = memref<4x24x${T}>
!olds = memref<4x5x24x${T}>

// The last row lies outside.
func.func @old_values(%x: !array {tile.align = 16}, %y: memref<5x24x${T}>, %olds: !olds) {
  $repeat I to 4: %c${I} = arith.constant ${I} : index
  tile.grid () to () step () {
    %v = tile.load %y : memref<5x24x${T}> -> !tile
    %w = tile.load %y[%c0, %c1] : memref<5x24x${T}> -> !tile
    %r0 = tile.atomic_rmw <add> %v, %x : !tile, !array
    %r1 = tile.atomic_rmw %w, %x expected %v : !tile, !array
    %r2 = tile.atomic_rmw <${T == "i16" || T == "i64" ? "maxsi" : "maxnumf"}> %w, %x order acq_rel : !tile, !array
    %r3 = tile.atomic_rmw %v, %x[%c1, %c1] order release : !tile, !array
    $repeat I to 4: tile.store %r${I}, %olds[%c${I}, %c0, %c0] : !tile, !olds
  }
  return
}

// Each of the repeated rows gets a place of its own.
func.func @places(%counts: memref<3xi32> {fuzz.data = 0, fuzz.expect = 32},
                  %taken: memref<96xi32> {fuzz.data = 0, fuzz.expect = 1}) {
  tile.grid (%i) to (2) step (1) {
    %ones = arith.constant dense<1> : tensor<48xi32>
    %three = arith.constant dense<3> : tensor<48xi32>
    %n = tile.iota dim 0 : tensor<48xi32>
    %bins = arith.remui %n, %three : tensor<48xi32>
    %ranks = tile.atomic_rmw <add> %ones, %counts rows %bins : tensor<48xi32>, memref<3xi32>, tensor<48xi32>
    %starts = arith.muli %ranks, %three : tensor<48xi32>
    %places = arith.addi %starts, %bins : tensor<48xi32>
    tile.atomic <add> %ones, %taken rows %places : tensor<48xi32>, memref<96xi32>, tensor<48xi32>
  }
  return
}

// CHECK: atom.acquire.gpu.global.cas.b32
// CHECK: bar.sync
// CHECK: ld.global
// CHECK: st.global
// CHECK: bar.sync
// CHECK: atom.release.gpu.global.exch.b32
func.func @lock(%lock: memref<i32> {fuzz.data = 0, fuzz.expect = 0},
                %sums: memref<300xf32> {fuzz.data = 2, fuzz.expect = 7}) {
  tile.grid (%i) to (5) step (1) {
    %free = arith.constant dense<0> : tensor<i32>
    %held = arith.constant dense<1> : tensor<i32>
    scf.while : () -> () {
      %was = tile.atomic_rmw %held, %lock expected %free order acquire : tensor<i32>, memref<i32>
      %busy = arith.cmpi ne, %was, %free : tensor<i32>
      %waits = tensor.extract %busy[] : tensor<i1>
      scf.condition(%waits)
    } do {
      scf.yield
    }
    %v = tile.load %sums : memref<300xf32> -> tensor<300xf32>
    %one = arith.constant dense<1.0> : tensor<300xf32>
    %w = arith.addf %v, %one : tensor<300xf32>
    tile.store %w, %sums : tensor<300xf32>, memref<300xf32>
    %unused = tile.atomic_rmw %free, %lock order release : tensor<i32>, memref<i32>
  }
  return
}

// The iteration that ends last adds up what all have stored, by TMA on sm_90.
!block = memref<64x64xf16, #tile.shared>
func.func @last_one_sums(%a: memref<256x64xf16> {tile.align = 16},
    %parts: memref<4x64x64xf32> {tile.align = 16}, %done: memref<i32> {fuzz.data = 0, fuzz.expect = 4},
    %y: memref<64x64xf32> {tile.align = 16}) {
  $repeat I to 5: %c${I} = arith.constant ${I} : index
  %c32 = arith.constant 32 : index
  tile.grid (%i) to (4) step (1) {
    %zero = arith.constant dense<0.0> : tensor<64x64xf32>
    %s = tile.alloc : !block
    %part = scf.for %k = %c0 to %c2 step %c1 iter_args(%sum = %zero) -> tensor<64x64xf32> {
      %n = arith.addi %i, %k : index
      %row = arith.muli %n, %c32 : index
      tile.copy %a[%row, %c0] to %s : memref<256x64xf16> to !block
      %next = tile.gemm %s, %s, %sum {transpose_b} : !block, !block, tensor<64x64xf32>
      scf.yield %next : tensor<64x64xf32>
    } {tile.stages = 2}
    tile.store %part, %parts[%i, %c0, %c0] : tensor<64x64xf32>, memref<4x64x64xf32>
    %one = arith.constant dense<1> : tensor<i32>
    %before = tile.atomic_rmw <add> %one, %done order acq_rel : tensor<i32>, memref<i32>
    %count = tensor.extract %before[] : tensor<i32>
    %others = arith.constant 3 : i32
    %is_last = arith.cmpi eq, %count, %others : i32
    scf.if %is_last {
      %total = scf.for %k = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> tensor<64x64xf32> {
        %v = tile.load %parts[%k, %c0, %c0] : memref<4x64x64xf32> -> tensor<64x64xf32>
        %next = arith.addf %sum, %v : tensor<64x64xf32>
        scf.yield %next : tensor<64x64xf32>
      }
      tile.store %total, %y : tensor<64x64xf32>, memref<64x64xf32>
    }
  }
  return
}
