// RUN: tile-compile %s --arch=sm_80 --entry=axpy | FileCheck %s --check-prefix=PTX --implicit-check-not=fma --implicit-check-not=other
// RUN: tile-compile %s --emit=tile -DN=48 | FileCheck %s --check-prefix=TILE
// RUN: tile-opt %s -DN=48 | FileCheck %s --check-prefix=TILE
// RUN: tile-compile %s --emit=nvvm | FileCheck %s --check-prefix=NVVM
// RUN: tile-compile %s --emit=llvm | FileCheck %s --check-prefix=LLVM
// RUN: tile-compile %s --emit=plan --arch=sm_90a | FileCheck %s --check-prefix=PLAN
// RUN: tile-opt %s --emit-bytecode | tile-compile - | FileCheck %s --check-prefix=DEFAULT
// RUN: tile-compile %examples/matmul.mlir --arch=sm_80 --explain -o %t.ptx 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: %if ptxas %{ env TILE_PTXAS=%ptxas tile-compile %s --emit=cubin -o %t.cubin && grep -q ELF %t.cubin %}
// RUN: cp %s '%t"q.mlir' && tile-compile '%t"q.mlir' | grep -q "file.*'q.mlir"

// TILE: tensor<48xf32>

// NVVM: tile_gpu.call_kernel
// NVVM: module @kernels
// NVVM: nvvm.kernel

// Shared memory has 32-bit addresses.
// LLVM: target datalayout = {{.*}}p3:32:32
// LLVM: define ptx_kernel void

// PLAN: "version": 1,
// PLAN: "arch": "sm_90",
// PLAN: "name": "axpy",
// PLAN: "written": false
// PLAN: "written": true
// PLAN: "step": "launch",
// PLAN: "name": "other.name-1",
// PLAN: "ptx": "{{.*}}.target sm_90a

// DEFAULT: .target sm_90a
// DEFAULT: .entry {{.*}}other_name_1

// EXPLAIN: variant matmul{{.*}}:
// EXPLAIN: matmul.mlir:20:15: {{.*}}mma

$param N = 64
!v = tensor<${N}xf32>

// A product and a sum round separately, and ptxas gets no debug target.
// PTX: .target sm_80{{$}}
func.func @axpy(%x: memref<64xf32>, %y: memref<64xf32>) {
  tile.grid () to () step () {
    %a = tile.load %x : memref<64xf32> -> !v
    // PTX: .loc 1 [[#@LINE+2]]
    // PTX-NEXT: mul.rn.f32
    %b = arith.mulf %a, %a : !v
    // PTX: add.rn.f32
    %c = arith.addf %b, %a : !v
    tile.store %c, %y : !v, memref<64xf32>
  }
  return
}
// PTX: .file 1 "{{.*}}compile.mlir"

func.func @"other.name-1"(%x: memref<8xi32>, %y: memref<8xi32>) {
  tile.grid () to () step () {
    tile.copy %x to %y : memref<8xi32> to memref<8xi32>
  }
  return
}
