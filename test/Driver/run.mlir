// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{run} = tile-run %s --arch=sm_80 --entry=scale

// RUN: %{run} --arg iota:2x3 --arg 0.5 --arg zeros:2x3 --print 2 --check | FileCheck %s --check-prefixes=SIM,HALF,EXACT
// RUN: %{run} --arg iota:2x3 --arg 0.5 --arg zeros:2x3 --print 2 --check --general | FileCheck %s --check-prefixes=SIM,HALF,EXACT
// RUN: %{run} --arg iota:2x3 --arg 0.5 --arg zeros:2x3 --print 2 --device=reference | FileCheck %s --check-prefixes=REFERENCE,HALF
// RUN: %{run} --arg iota:2x3@pitch=7@offset=1@tail=9 --arg 0.5 --arg zeros:2x3@strides=1x5 --print 2 --check | FileCheck %s --check-prefixes=HALF,EXACT
// RUN: %{run} --arg fill=0,1,2,3,4,5:2x3xi8 --arg 0.5 --arg ones:2x3 --print 2 | FileCheck %s --check-prefix=HALF
// SIM: ran scale{{.*}} for sm_80 on the simulator
// REFERENCE: ran scale on the reference interpreter
// HALF:      argument 2: 2x3xbf16
// HALF-NEXT: 0 0.5 1
// HALF-NEXT: 1.5 2 2.5
// EXACT-NEXT: check passed: 6 elements match the reference interpreter exactly

// A bf16 result is saved as f32, and converted again on the way in.
// RUN: %{run} --arg iota:2x3 --arg 0.25 --arg zeros:2x3 --save 2=y.npy
// RUN: grep -q "'descr': '<f4'" y.npy
// RUN: %{run} --arg y.npy --arg 2 --arg zeros:2x3 --print 2 | FileCheck %s --check-prefix=HALF

// A plan needs no compiler.
// RUN: tile-compile %s --arch=sm_80 --emit=plan -o plan.json
// RUN: tile-run plan.json --entry=scale --arg iota:2x3 --arg 0.5 --arg zeros:2x3 --print 2 | FileCheck %s --check-prefixes=SIM,HALF

// RUN: %{run} --arg random:0x3 --arg 1 --arg zeros:0x3 --check | FileCheck %s --check-prefix=EMPTY
// EMPTY: check passed: 0 elements

// RUN: %{run} --arg random:4x1@strides=600000000x1 --arg 1 --arg zeros:4x1 --check | FileCheck %s --check-prefix=SPARSE
// SPARSE: check passed: 4 elements

// RUN: %{run} --arg random:8x8 --arg 1 --arg zeros:8x8 --bench | FileCheck %s --check-prefix=COUNTS --implicit-check-not=microseconds
// COUNTS: instructions

!m = memref<?x?xbf16, strided<[?, ?], offset: ?>>
!t = tensor<8x8xbf16>

func.func @scale(%x: !m, %factor: bf16, %y: !m) {
  tile.grid () to () step () {
    %v = tile.load %x : !m -> !t
    %f = tensor.splat %factor : !t
    %w = arith.mulf %v, %f : !t
    tile.store %w, %y : !t, !m
  }
  return
}

// Launches in a host loop, through workspace. The static argument gets random
// values, and is then its own output.
// RUN: tile-run %s --entry=double_often --arg 3 --check | FileCheck %s --check-prefix=RANDOM
// RANDOM: check passed: 4 elements
// RUN: tile-run %s --entry=double_often --arg 3 --arg iota --print 1 | FileCheck %s --check-prefix=LOOP
// LOOP: 0 8 16 24
func.func @double_often(%n: index, %x: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %spare = memref.alloc() : memref<4xi32>
    tile.grid () to () step () {
      %v = tile.load %x : memref<4xi32> -> tensor<4xi32>
      %w = arith.addi %v, %v : tensor<4xi32>
      tile.store %w, %spare : tensor<4xi32>, memref<4xi32>
    }
    tile.grid () to () step () {
      tile.copy %spare to %x : memref<4xi32> to memref<4xi32>
    }
  }
  return
}
