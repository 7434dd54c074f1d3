// RUN: tile-opt %s --tile-lower-to-nvvm=arch=sm_80 --split-input-file --verify-diagnostics

func.func @no_formula(%x: memref<4xf32>, %y: memref<4xf16>) {
  tile.grid () to () step () {
    %0 = tile.load %y : memref<4xf16> -> tensor<4xf16>
    // expected-error @below {{'arith.scaling_extf' op is not supported in a kernel}}
    %1 = arith.scaling_extf %0, %0 : tensor<4xf16>, tensor<4xf16> to tensor<4xf32>
    tile.store %1, %x : tensor<4xf32>, memref<4xf32>
  }
  return
}

// -----

func.func @other_rounding(%x: memref<4xf32>, %y: memref<4xf16>) {
  tile.grid () to () step () {
    %0 = tile.load %x : memref<4xf32> -> tensor<4xf32>
    // expected-error @below {{can only round to nearest even}}
    %1 = arith.truncf %0 upward : tensor<4xf32> to tensor<4xf16>
    tile.store %1, %y : tensor<4xf16>, memref<4xf16>
  }
  return
}
