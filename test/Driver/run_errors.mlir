// RUN: rm -rf %t && mkdir %t && cd %t && echo old > out.npy
// DEFINE: %{run} = not tile-run %s --save 1=out.npy

// RUN: %{run} --arg random:3x5 --arg zeros:3x4 --arg 2 2>&1 | FileCheck %s --check-prefix=SHAPE
// RUN: %{run} --arg random:3x5 --arg zeros:3x4 --arg 2 --device=reference 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: run_errors.mlir:{{[0-9]+}}:1: error: argument 0 of 'f' has type memref<?x4xf32>, but the array's shape is 3x5

// RUN: %{run} --arg random:3x4@pitch=8 --arg zeros:3x4 --arg 2 2>&1 | FileCheck %s --check-prefix=STRIDE
// STRIDE: error: argument 0 {{.*}} axis 0 has stride 8 and not 4

// RUN: %{run} --arg random:3x4 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: error: argument 1 of 'f' has type memref<?x4xf32>, and needs an --arg

// RUN: %{run} --arg 1 --arg 2 --arg 3 --arg 4 2>&1 | FileCheck %s --check-prefix=MANY
// MANY: error: 'f' takes 3 arguments, but was given 4

// RUN: %{run} --arg random:3xx4 2>&1 | FileCheck %s --check-prefix=SIZES
// SIZES: error: argument 0 {{.*}} '3xx4' is not a list of sizes

// RUN: %{run} --arg random:999999999999x999999999999 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: error: argument 0 {{.*}} too large

// RUN: %{run} --arg out.npy 2>&1 | FileCheck %s --check-prefix=NPY
// NPY: error: argument 0 {{.*}} cannot be 'out.npy': it is not a .npy file

// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 300 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: argument 2 {{.*}} '300' is not a number of type i8

// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 3 2>&1 | FileCheck %s --check-prefix=FACT
// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 3 --general 2>&1 | FileCheck %s --check-prefix=FACT
// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 3 --device=reference 2>&1 | FileCheck %s --check-prefix=FACT
// FACT: error: argument 2 of 'f' must be a multiple of 2, but it is 3

// RUN: %{run} --arg ones:3x4@offset=1 --arg zeros:3x4 --arg 2 2>&1 | FileCheck %s --check-prefix=ALIGN
// ALIGN: error: argument 0 of 'f' must be aligned to 16 bytes, but its address is 4 bytes past

// RUN: %{run} --arg ones:3x4 --arg same:0 --arg 2 2>&1 | FileCheck %s --check-prefix=ALIAS
// ALIAS: error: argument 1 of 'f' is written and overlaps argument 0

// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 2 --print 3 2>&1 | FileCheck %s --check-prefix=INDEX
// INDEX: error: there is no argument 3 to save or print

// RUN: env TILE_CUDA_DRIVER=%t/none.so %{run} --arg ones:3x4 --arg zeros:3x4 --arg 2 --device=gpu 2>&1 | FileCheck %s --check-prefix=DRIVER
// DRIVER: tile-run: error: no GPU is available: the NVIDIA driver is missing

// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 2 --tune 2>&1 | FileCheck %s --check-prefix=TUNE
// TUNE: error: --tune needs a GPU

// One file that cannot be written stops the others.
// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg 2 --save 0=none/x.npy 2>&1 | FileCheck %s --check-prefix=SAVE
// SAVE: error: cannot write none/x.npy

// RUN: %{run} --arg ones:3x4 --arg zeros:3x4 --arg -2 2>&1 | FileCheck %s --check-prefix=ASSERT

// RUN: grep -x old out.npy
// RUN: ls | count 1

!m = memref<?x4xf32>

func.func @f(%x: !m {tile.align = 16}, %y: !m, %n: i8 {tile.multiple_of = 2}) {
  %zero = arith.constant 0 : i8
  %ok = arith.cmpi sgt, %n, %zero : i8
  // ASSERT: run_errors.mlir:[[#@LINE+1]]:3: error: assertion failed: n is positive
  cf.assert %ok, "n is positive"
  tile.grid () to () step () {
    %v = tile.load %x : !m -> tensor<4x4xf32>
    tile.store %v, %y : tensor<4x4xf32>, !m
  }
  return
}
