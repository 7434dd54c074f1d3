// Each exchange among warps takes one barrier, and independent ones share it.
// RUN: tile-fuzz --arch=sm_70,sm_90 %s
// RUN: tile-compile %s --arch=sm_90 --entry=dependent | grep -c 'bar.sync' | grep -x 2
// RUN: tile-compile %s --arch=sm_90 --entry=independent | grep -c 'bar.sync' | grep -x 1
// RUN: tile-compile %s --emit=tile --entry=in_loops | tile-opt --tile-lower-to-nvvm=arch=sm_70 --mlir-print-ir-after=tile-insert-barriers -o /dev/null 2>&1 | FileCheck %s

!array = memref<5x1024xf32>
!row = tensor<1024xf32>
func.func private @spread(%t: tensor<f32>) -> !row {
  %s = tensor.extract %t[] : tensor<f32>
  %row = tensor.splat %s : !row
  return %row : !row
}

func.func private @center(%x: !array, %y: !array, %i: index) {
  %c0 = arith.constant 0 : index
  %v = tile.load %x[%i, %c0] : !array -> !row
  %max = tile.reduce <maximumf> %v dim 0 : !row -> tensor<f32>
  %maxima = func.call @spread(%max) : (tensor<f32>) -> !row
  %w = arith.subf %v, %maxima : !row
  %sum = tile.reduce <add> %v dim 0 : !row -> tensor<f32>
  %sums = func.call @spread(%sum) : (tensor<f32>) -> !row
  %r = arith.addf %w, %sums : !row
  tile.store %r, %y[%i, %c0] : !row, !array
  return
}

func.func @independent(%x: !array {tile.align = 16}, %y: !array {tile.align = 16}) {
  tile.grid (%i) to (5) step (1) warps 32 {
    func.call @center(%x, %y, %i) : (!array, !array, index) -> ()
  }
  return
}

func.func @dependent(%x: !array {tile.align = 16}, %y: memref<f32> {tile.align = 16}) {
  tile.grid () to () step () warps 8 {
    %v = tile.load %x : !array -> !row
    %max = tile.reduce <maximumf> %v dim 0 : !row -> tensor<f32>
    %maxima = func.call @spread(%max) : (tensor<f32>) -> !row
    %w = arith.subf %v, %maxima : !row
    %sum = tile.reduce <add> %w dim 0 : !row -> tensor<f32>
    tile.store %sum, %y : tensor<f32>, memref<f32>
  }
  return
}

// Trips alternate between two slots. The inner loop ends on the slot with which it starts.
// CHECK-LABEL: func.func @in_loops
// CHECK: scf.for
// CHECK: tile_gpu.barrier
// CHECK: scf.for
// CHECK-NOT: tile_gpu.barrier
// CHECK-COUNT-2: tile.alloc slots 2
// CHECK: tile_gpu.barrier
// CHECK-NOT: tile_gpu.barrier
// CHECK: scf.yield
func.func @in_loops(%x: !array {tile.align = 16}, %sums: memref<f32> {tile.align = 16}) {
  $repeat I to 6: %c${I} = arith.constant ${I} : index
  tile.grid () to () step () {
    %zero = arith.constant dense<0.0> : tensor<f32>
    %total = scf.for %j = %c0 to %c2 step %c1 iter_args(%outer = %zero) -> tensor<f32> {
      %inner = scf.for %i = %c0 to %c5 step %c1 iter_args(%old = %outer) -> tensor<f32> {
        %v = tile.load %x[%i, %j] : !array -> !row
        %max = tile.reduce <maximumf> %v dim 0 : !row -> tensor<f32>
        %sum = tile.reduce <add> %v dim 0 : !row -> tensor<f32>
        %both = arith.addf %max, %sum : tensor<f32>
        %new = arith.addf %old, %both : tensor<f32>
        scf.yield %new : tensor<f32>
      } {tile.stages = 1}
      scf.yield %inner : tensor<f32>
    }
    tile.store %total, %sums : tensor<f32>, memref<f32>
  }
  return
}
