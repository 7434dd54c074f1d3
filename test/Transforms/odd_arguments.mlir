// One odd argument does not make the others slow.
// DEFINE: %{arch} = sm_90
// DEFINE: %{run} = tile-run %s --arch=%{arch} --device=sim --general --check --bench
// DEFINE: %{paged} = %{run} --entry=paged --arg random
// DEFINE: %{both} = %{run} --entry=both

// A table of scalars may have any length.
// RUN: %{paged} --arg random --arg zeros:1x5 --arg zeros | FileCheck %s --check-prefix=TABLE
// TABLE: ran paged_aligned
// TABLE: launches{{ +}}1{{$}}

// An odd output repacks nothing, and an odd operand only itself.
// RUN: %{paged} --arg random --arg zeros:1x5 --arg zeros@offset=1 | FileCheck %s --check-prefix=NONE
// RUN: %{both} --arg random:128x72 --arg random:128x72 --arg zeros:128x127 | FileCheck %s --check-prefix=NONE
// NONE: launches{{ +}}1{{$}}
// NONE-NOT: width 2
// The launches store 128x128 floats, and 128x128 halves for each operand that they repack.
// RUN: %{both} --arg random:128x72 --arg random:128x71 --arg zeros:128x128 | FileCheck %s --check-prefix=ONE
// RUN: %{both} --arg random:128x72@offset=1 --arg random:128x72 --arg zeros:128x128 | FileCheck %s --check-prefix=ONE
// RUN: %{both} --arg random:128x71 --arg random:128x71 --arg zeros:128x128 | FileCheck %s --check-prefix=TWO
// ONE: ran both_odd_inputs
// ONE: global bytes stored{{ +}}98304
// TWO: global bytes stored{{ +}}131072

// A table of the rows to gather may have any length too.
// RUN: %{run} --entry=embed --arg random:9x64 --arg ones:2x5 --arg zeros | FileCheck %s --check-prefix=ROWS
// ROWS: ran embed_aligned

// A large integer that is only data asks nothing of a launch.
// RUN: %{run} --entry=seeded --arg zeros:64 --arg 1234567890123 | FileCheck %s --check-prefix=SEED
// SEED: ran seeded_aligned

// An operand that is read once is never repacked, and stays wide beside an odd output.
// RUN: %{run} --entry=once --arg random:64x128 --arg zeros:64x63 | FileCheck %s --check-prefix=ONCE
// ONCE: ran once_odd_outputs
// ONCE-NOT: width 2

// REDEFINE: %{arch} = sm_80
// RUN: %{paged} --arg random --arg zeros:1x5 --arg zeros | FileCheck %s --check-prefix=TABLE
// RUN: %{both} --arg random:128x72 --arg random:128x72 --arg zeros:128x127 | FileCheck %s --check-prefix=NONE
// RUN: %{both} --arg random:128x72 --arg random:128x71 --arg zeros:128x128 | FileCheck %s --check-prefix=ONE

!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>
!matrix = memref<?x?xf16>

func.func @paged(%q: memref<64x64xf16>, %k: memref<20x64x64xf16>, %table: memref<1x?xi32>,
                 %o: memref<4x64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %table, %c1 : memref<1x?xi32>
  tile.grid (%b) to (4) step (1) {
    %sq = tile.alloc : !buffer
    %sk = tile.alloc : !buffer
    tile.copy %q to %sq : memref<64x64xf16> to !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %j = %c0 to %n step %c1 iter_args(%acc = %zero) -> (!acc) {
      %word = memref.load %table[%c0, %j] : memref<1x?xi32>
      %page = arith.index_cast %word : i32 to index
      tile.copy %k[%page, %c0, %c0] to %sk : memref<20x64x64xf16> to !buffer
      %next = tile.gemm %sq, %sk, %acc : !buffer, !buffer, !acc
      scf.yield %next : !acc
    } {tile.stages = 3}
    tile.store %sum, %o[%b, %c0, %c0] : !acc, memref<4x64x64xf32>
  }
  return
}

func.func private @multiply(%a: !matrix, %b: !matrix, %i: index, %j: index) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %k = memref.dim %a, %c1 : !matrix
  %sa = tile.alloc : !buffer
  %sb = tile.alloc : !buffer
  %zero = arith.constant dense<0.0> : !acc
  %sum = scf.for %p = %c0 to %k step %c64 iter_args(%acc = %zero) -> (!acc) {
    tile.copy %a[%i, %p] to %sa : !matrix to !buffer
    tile.copy %b[%j, %p] to %sb : !matrix to !buffer
    %next = tile.gemm %sa, %sb, %acc {transpose_b} : !buffer, !buffer, !acc
    scf.yield %next : !acc
  } {tile.stages = 3}
  return %sum : !acc
}

func.func @both(%a: !matrix, %b: !matrix, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %m = memref.dim %a, %c0 : !matrix
  %n = memref.dim %b, %c0 : !matrix
  tile.grid (%i, %j) to (%m, %n) step (64, 64) {
    %sum = func.call @multiply(%a, %b, %i, %j) : (!matrix, !matrix, index, index) -> !acc
    tile.store %sum, %c[%i, %j] : !acc, memref<?x?xf32>
  }
  return
}

func.func @once(%a: !matrix, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  tile.grid () to () step () {
    %sum = func.call @multiply(%a, %a, %c0, %c0) : (!matrix, !matrix, index, index) -> !acc
    tile.store %sum, %c : !acc, memref<?x?xf32>
  }
  return
}

func.func @seeded(%y: memref<?xi64>, %seed: index) {
  tile.grid () to () step () {
    %word = arith.index_cast %seed : index to i64
    %all = tensor.splat %word : tensor<64xi64>
    tile.store %all, %y : tensor<64xi64>, memref<?xi64>
  }
  return
}

func.func @embed(%x: !matrix, %rows: memref<?x?xi32>, %y: memref<16x64xf16>) {
  tile.grid () to () step () {
    %r = tile.load %rows : memref<?x?xi32> -> tensor<16xi32>
    %v = tile.gather %x rows %r : !matrix, tensor<16xi32> -> tensor<16x64xf16>
    tile.store %v, %y : tensor<16x64xf16>, memref<16x64xf16>
  }
  return
}

// An odd bias leaves the matrices their wide accesses.
// RUN: %{run} --entry=biased --arg random:8x512 --arg random:512@offset=1 --arg zeros:8x512 \
// RUN:   | FileCheck %s --check-prefix=BIAS
// BIAS:      global bytes stored{{ +}}16384
// BIAS-NEXT: accesses of width 16{{ +}}1024
// An odd matrix leaves the others theirs, although it is read first.
// RUN: %{run} --entry=added --arg random:8x512@offset=1 --arg random:8x512 --arg zeros:8x512 \
// RUN:   | FileCheck %s --check-prefix=ADDED
// ADDED:      global bytes stored{{ +}}16384
// ADDED-NEXT: accesses of width 16{{ +}}1024
// However large the program, the others keep TMA.
// DEFINE: %{library} = tile-run - --arch=sm_90 --device=sim --general --check --bench
// RUN: tile-gen gemm m=64 n=64 k=64 epilogue=bias --arch=sm_90 -DBM=64 -DBN=64 -DBK=64 -DWARPS=4 | %{library} \
// RUN:   --arg random --arg random --arg random@offset=1 --arg zeros | FileCheck %s --check-prefix=BULK
// Queries feed a whole loop, so a launch repacks them, and nothing else.
// RUN: tile-gen attention batch=1 heads=1 seq=256 dim=64 --arch=sm_90 -DBM=64 -DBN=64 | %{library} \
// RUN:   --arg random@offset=1 --arg random --arg random --arg zeros | FileCheck %s --check-prefix=QUERIES
// QUERIES:      global bytes stored{{ +}}65536
// QUERIES:      bytes in bulk{{ +}}32768
// BULK:      launches{{ +}}1{{$}}
// BULK:      global bytes loaded
// BULK-NEXT: accesses of width 2
// BULK-NEXT: bytes in bulk
// BULK-NEXT: global bytes stored{{ +}}[[#STORED:]]
// BULK-NEXT: bytes in bulk{{ +}}[[#STORED]]
func.func @added(%x: memref<?x?xf32>, %y: memref<?x?xf32>, %z: memref<?x?xf32>) {
  tile.grid () to () step () {
    %left = tile.load %x : memref<?x?xf32> -> tensor<8x512xf32>
    %right = tile.load %y : memref<?x?xf32> -> tensor<8x512xf32>
    %sums = arith.addf %left, %right : tensor<8x512xf32>
    tile.store %sums, %z : tensor<8x512xf32>, memref<?x?xf32>
  }
  return
}

func.func @biased(%x: memref<?x?xf32>, %bias: memref<?xf32>, %y: memref<?x?xf32>) {
  tile.grid () to () step () {
    %rows = tile.load %x : memref<?x?xf32> -> tensor<8x512xf32>
    %terms = tile.load %bias : memref<?xf32> -> tensor<512xf32>
    %spread = tile.broadcast %terms dim 0 : tensor<512xf32> -> tensor<8x512xf32>
    %sums = arith.addf %rows, %spread : tensor<8x512xf32>
    tile.store %sums, %y : tensor<8x512xf32>, memref<?x?xf32>
  }
  return
}
