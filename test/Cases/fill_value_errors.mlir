// RUN: not tile-compile %s 2>&1 | FileCheck %s

// e4m3 has no infinity to fill with.
func.func @softmax(%x: memref<4x100xf8E4M3FN>) {
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid () to () step () {
    // CHECK: :[[@LINE+1]]:{{.*}} error: {{.*}}'f8E4M3FN' vs 'f32'
    %row = tile.load %x fill %lowest
      : memref<4x100xf8E4M3FN> -> tensor<1x128xf8E4M3FN>
  }
  return
}
