// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-LABEL: @launch
// CHECK-SAME: %[[X:.*]]: memref<?x?xf16>, %[[N:.*]]: index
func.func @launch(%x: memref<?x?xf16>, %n: index) {
  // CHECK: %[[MAP:.*]] = tile_gpu.tensor_map %[[X]] axes [1, 0] box [64, 128] swizzle 128 {written} : memref<?x?xf16>
  %map = tile_gpu.tensor_map %x axes [1, 0] box [64, 128] swizzle 128 {written}
    : memref<?x?xf16>
  // CHECK: tile_gpu.call_kernel @kernels::@f blocks %[[N]] (%[[MAP]], %[[N]] : !tile_gpu.tensor_map, index) {persistent, shared_bytes = 64 : i64, threads = 128 : i64}
  tile_gpu.call_kernel @kernels::@f blocks %n (%map, %n : !tile_gpu.tensor_map, index)
    {threads = 128, shared_bytes = 64, persistent}
  // CHECK: tile_gpu.call_kernel @kernels::@g blocks %[[N]] {cluster_size = 2
  tile_gpu.call_kernel @kernels::@g blocks %n
    {threads = 32, shared_bytes = 0, cluster_size = 2}
  return
}
