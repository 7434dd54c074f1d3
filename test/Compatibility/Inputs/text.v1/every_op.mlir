// The example of each op that version 1 has.
#registers = #tile.layout<[64], register = [d0 div 32 mod 2], lane = [d0 mod 32]>
#map = affine_map<(d0, d1) -> (d0 * 2 + d1 - 1)>
func.func @fill(%arg0: memref<?xf32>, %arg1: index) {
  tile.grid (%arg2) to (%arg1) step (256) warps 2 {
    %cst = arith.constant dense<1.000000e+00> : tensor<256xf32>
    tile.store %cst, %arg0[%arg2] : tensor<256xf32>, memref<?xf32>
  }
  return
}
func.func @stage(%arg0: memref<6x10xf16>, %arg1: memref<6x10xf16>) {
  tile.grid () to () step () {
    %0 = tile.alloc : memref<6x10xf16, #tile.shared>
    tile.copy %arg0 to %0 : memref<6x10xf16> to memref<6x10xf16, #tile.shared>
    tile.copy %0 to %arg1 : memref<6x10xf16, #tile.shared> to memref<6x10xf16>
  }
  return
}
func.func @widen(%arg0: memref<?x?xf16>, %arg1: memref<?x?xf32>, %arg2: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%arg3) to (%arg2) step (8) {
    tile.copy %arg0[%arg3, %c0] to %arg1[%arg3, %c0] shape [8, 64] : memref<?x?xf16> to memref<?x?xf32>
  }
  return
}
func.func @column(%arg0: memref<5x7xf32>, %arg1: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %cst = arith.constant -1.000000e+00 : f32
  tile.grid () to () step () {
    %0 = tile.load %arg0[%c0, %c3] dims [0] fill %cst : memref<5x7xf32> -> tensor<8xf32>
    tile.store %0, %arg1 : tensor<8xf32>, memref<8xf32>
  }
  return
}
func.func @shift(%arg0: memref<4x8xi32>, %arg1: memref<4x8xi32>) {
  %c0 = arith.constant 0 : index
  %c-2 = arith.constant -2 : index
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<4x8xi32> -> tensor<4x8xi32>
    tile.store %0, %arg1[%c0, %c-2] : tensor<4x8xi32>, memref<4x8xi32>
  }
  return
}
func.func @product(%arg0: memref<3x7xf32>, %arg1: memref<5x7xf32>, %arg2: memref<3x5xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<3x7xf32> -> tensor<3x7xf32>
    %1 = tile.load %arg1 : memref<5x7xf32> -> tensor<5x7xf32>
    %cst = arith.constant dense<0.000000e+00> : tensor<3x5xf32>
    %2 = tile.gemm %0, %1, %cst {transpose_b} : tensor<3x7xf32>, tensor<5x7xf32>, tensor<3x5xf32>
    tile.store %2, %arg2 : tensor<3x5xf32>, memref<3x5xf32>
  }
  return
}
func.func @square(%arg0: memref<64x64xf16>, %arg1: memref<64x64xf32>) {
  tile.grid () to () step () {
    %0 = tile.alloc : memref<64x64xf16, #tile.shared>
    tile.copy %arg0 to %0 : memref<64x64xf16> to memref<64x64xf16, #tile.shared>
    %cst = arith.constant dense<0.000000e+00> : tensor<64x64xf32>
    %1 = tile.gemm_async %0, %0, %cst : memref<64x64xf16, #tile.shared>, memref<64x64xf16, #tile.shared>, tensor<64x64xf32>
    %2 = tile.wait %1 : !tile.token -> tensor<64x64xf32>
    tile.store %2, %arg1 : tensor<64x64xf32>, memref<64x64xf32>
  }
  return
}
func.func @dot(%arg0: memref<1x9xi8>, %arg1: memref<1x1xi32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<1x9xi8> -> tensor<1x9xi8>
    %cst = arith.constant dense<0> : tensor<1x1xi32>
    %1 = tile.gemm_async %0, %0, %cst {transpose_b} : tensor<1x9xi8>, tensor<1x9xi8>, tensor<1x1xi32>
    %2 = tile.wait %1 : !tile.token -> tensor<1x1xi32>
    tile.store %2, %arg1 : tensor<1x1xi32>, memref<1x1xi32>
  }
  return
}
func.func @row_sums(%arg0: memref<3x48xf32>, %arg1: memref<3xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<3x48xf32> -> tensor<3x48xf32>
    %1 = tile.reduce <add> %0 dim 1 : tensor<3x48xf32> -> tensor<3xf32>
    tile.store %1, %arg1 : tensor<3xf32>, memref<3xf32>
  }
  return
}
func.func @rows(%arg0: memref<10xf32>, %arg1: memref<6x10xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<10xf32> -> tensor<10xf32>
    %1 = tile.broadcast %0 dim 0 : tensor<10xf32> -> tensor<6x10xf32>
    tile.store %1, %arg1 : tensor<6x10xf32>, memref<6x10xf32>
  }
  return
}
func.func @flip(%arg0: memref<6x10xf32>, %arg1: memref<10x6xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<6x10xf32> -> tensor<6x10xf32>
    %1 = tile.transpose %0 [1, 0] : tensor<6x10xf32> -> tensor<10x6xf32>
    tile.store %1, %arg1 : tensor<10x6xf32>, memref<10x6xf32>
  }
  return
}
func.func @half(%arg0: memref<8x64xf32>, %arg1: memref<8x32xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<8x64xf32> -> tensor<8x64xf32>
    %1 = tile.slice %0 [0, 32] : tensor<8x64xf32> -> tensor<8x32xf32>
    tile.store %1, %arg1 : tensor<8x32xf32>, memref<8x32xf32>
  }
  return
}
func.func @pinned(%arg0: memref<64xf32>, %arg1: memref<64xf32>) {
  tile.grid () to () step () warps 1 {
    %0 = tile.load %arg0 : memref<64xf32> -> tensor<64xf32>
    %1 = tile.convert_layout %0 : tensor<64xf32> -> tensor<64xf32, #registers>
    tile.store %1, %arg1 : tensor<64xf32, #registers>, memref<64xf32>
  }
  return
}
func.func @count(%arg0: memref<4x6xi32>) {
  tile.grid () to () step () {
    %0 = tile.iota dim 1 : tensor<4x6xi32>
    tile.store %0, %arg0 : tensor<4x6xi32>, memref<4x6xi32>
  }
  return
}
func.func @argmax(%arg0: memref<3x48xf32>, %arg1: memref<3xi32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<3x48xf32> -> tensor<3x48xf32>
    %1 = tile.iota dim 1 : tensor<3x48xi32>
    %2:2 = tile.combine %0, %1 dim 1 : tensor<3x48xf32>, tensor<3x48xi32> -> tensor<3xf32>, tensor<3xi32> {
    ^bb0(%arg2: f32, %arg3: i32, %arg4: f32, %arg5: i32):
      %3 = arith.cmpf ogt, %arg2, %arg4 : f32
      %4 = arith.cmpf oeq, %arg2, %arg4 : f32
      %5 = arith.cmpi slt, %arg3, %arg5 : i32
      %6 = arith.select %4, %5, %3 : i1
      %7 = arith.select %6, %arg2, %arg4 : f32
      %8 = arith.select %6, %arg3, %arg5 : i32
      tile.yield %7, %8 : f32, i32
    }
    tile.store %2#1, %arg1 : tensor<3xi32>, memref<3xi32>
  }
  return
}
func.func @largest_magnitude(%arg0: memref<100xf32>, %arg1: memref<f32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<100xf32> -> tensor<100xf32>
    %1 = tile.combine %0 dim 0 : tensor<100xf32> -> tensor<f32> {
    ^bb0(%arg2: f32, %arg3: f32):
      %2 = math.absf %arg2 : f32
      %3 = math.absf %arg3 : f32
      %4 = arith.maximumf %2, %3 : f32
      tile.yield %4 : f32
    }
    tile.store %1, %arg1 : tensor<f32>, memref<f32>
  }
  return
}
func.func @offsets(%arg0: memref<200xi32>, %arg1: memref<200xi32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<200xi32> -> tensor<200xi32>
    %1 = tile.scan <add> %0 dim 0 {exclusive} : tensor<200xi32> -> tensor<200xi32>
    tile.store %1, %arg1 : tensor<200xi32>, memref<200xi32>
  }
  return
}
func.func @fold(%arg0: memref<6x32xf32>, %arg1: memref<3x4x16xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<6x32xf32> -> tensor<6x32xf32>
    %1 = tile.reshape %0 : tensor<6x32xf32> -> tensor<3x4x16xf32>
    tile.store %1, %arg1 : tensor<3x4x16xf32>, memref<3x4x16xf32>
  }
  return
}
func.func @append(%arg0: memref<8x24xf32>, %arg1: memref<8x32xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<8x24xf32> -> tensor<8x24xf32>
    %cst = arith.constant dense<1.000000e+00> : tensor<8x8xf32>
    %1 = tile.join %0, %cst dim 1 : tensor<8x24xf32>, tensor<8x8xf32> -> tensor<8x32xf32>
    tile.store %1, %arg1 : tensor<8x32xf32>, memref<8x32xf32>
  }
  return
}
func.func @gate(%arg0: memref<8x64xf32>, %arg1: memref<8x32xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<8x64xf32> -> tensor<8x64xf32>
    %1:2 = tile.split %0 dim 1 : tensor<8x64xf32> -> tensor<8x32xf32>, tensor<8x32xf32>
    %2 = arith.mulf %1#0, %1#1 : tensor<8x32xf32>
    tile.store %2, %arg1 : tensor<8x32xf32>, memref<8x32xf32>
  }
  return
}
func.func @show(%arg0: memref<4x10xf32>) {
  %c0 = arith.constant 0 : index
  tile.grid (%arg1) to (4) step (2) {
    %0 = tile.load %arg0[%arg1, %c0] : memref<4x10xf32> -> tensor<2x10xf32>
    tile.print "rows from", %arg1, %0 : index, tensor<2x10xf32>
  }
  return
}
func.func @embed(%arg0: memref<100x32xf16>, %arg1: memref<12xi32>, %arg2: memref<12x32xf16>) {
  tile.grid () to () step () {
    %0 = tile.load %arg1 : memref<12xi32> -> tensor<12xi32>
    %1 = tile.gather %arg0 rows %0 : memref<100x32xf16>, tensor<12xi32> -> tensor<12x32xf16>
    tile.store %1, %arg2 : tensor<12x32xf16>, memref<12x32xf16>
  }
  return
}
func.func @stage_rows(%arg0: memref<100x32xf16>, %arg1: memref<12xi32>, %arg2: memref<12x32xf16>) {
  tile.grid () to () step () {
    %0 = tile.load %arg1 : memref<12xi32> -> tensor<12xi32>
    %1 = tile.alloc : memref<12x32xf16, #tile.shared>
    tile.gather_copy %arg0 rows %0 to %1 : memref<100x32xf16>, tensor<12xi32> to memref<12x32xf16, #tile.shared>
    tile.copy %1 to %arg2 : memref<12x32xf16, #tile.shared> to memref<12x32xf16>
  }
  return
}
func.func @spread(%arg0: memref<4x8xf32>, %arg1: memref<10x8xf32>) {
  tile.grid () to () step () {
    %0 = tile.load %arg0 : memref<4x8xf32> -> tensor<4x8xf32>
    %cst = arith.constant dense<[7, -1, 0, 3]> : tensor<4xi32>
    tile.scatter %0, %arg1 rows %cst : tensor<4x8xf32>, memref<10x8xf32>, tensor<4xi32>
  }
  return
}
func.func @histogram(%arg0: memref<512xi8>, %arg1: memref<128xi32>) {
  tile.grid (%arg2) to (512) step (256) {
    %0 = tile.load %arg0[%arg2] : memref<512xi8> -> tensor<256xi8>
    %cst = arith.constant dense<1> : tensor<256xi32>
    tile.atomic <add> %cst, %arg1 rows %0 : tensor<256xi32>, memref<128xi32>, tensor<256xi8>
  }
  return
}
func.func @unfold(%arg0: memref<8xf32>, %arg1: memref<4x3xf32>) {
  %0 = tile.view %arg0 map #map : memref<8xf32> -> memref<4x3xf32, #tile.view>
  tile.grid () to () step () {
    tile.copy %0 to %arg1 : memref<4x3xf32, #tile.view> to memref<4x3xf32>
  }
  return
}
