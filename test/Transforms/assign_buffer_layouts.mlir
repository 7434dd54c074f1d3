// RUN: tile-opt %product -DTK=64 --tile-check-program=arch=sm_80 %{registers} \
// RUN:   --tile-assign-buffer-layouts | FileCheck %s --check-prefix=SWIZZLED
// SWIZZLED: #tile.layout<[64, 64], offset = [d1 mod 64, d0 mod 64], swizzle = 128>

// DEFINE: %{count} = tile-run %product --device=sim --check --bench --arch
// DEFINE: %{no-conflicts} = FileCheck %s --check-prefix=BANKS
// RUN: %{count}=sm_80 -DTK=16 | %{no-conflicts}
// RUN: %{count}=sm_80 -DTK=32 -DSTAGES=3 | %{no-conflicts}
// RUN: %{count}=sm_80 -DTK=64 -DLAYOUT=tn | %{no-conflicts}
// RUN: %{count}=sm_80 -DTK=64 -DT=i8 -DACC=i32 | %{no-conflicts}
// RUN: %{count}=sm_80 -DT=f32 -DTF32=1 | %{no-conflicts}
// RUN: %{count}=sm_80 -DT=f32 -DTK=8 -DLAYOUT=tn | %{no-conflicts}
// RUN: %{count}=sm_75 -DLAYOUT=nn | %{no-conflicts}
// RUN: %{count}=sm_90 -DSTAGES=2 -DACC=f16 | %{no-conflicts}
// RUN: tile-run %s --device=sim --check --bench --arch=sm_80 | %{no-conflicts}
// BANKS: bank conflicts 0{{$}}

// A pinned layout stays, conflicts and all.
// RUN: tile-run %s -DPINNED=1 --device=sim --check --bench --arch=sm_80 \
// RUN:   | FileCheck %s --check-prefix=PINNED
// PINNED: bank conflicts {{[1-9]}}

$param PINNED = 0
#rows = #tile.layout<[32, 32], offset = [d1 mod 32, d0 mod 32]>
!buffer = memref<32x32xf32, #tile.shared${PINNED ? "<#rows>" : ""}>
!matrix = memref<32x32xf32>
func.func @transpose(%x: !matrix, %y: !matrix) {
  %c0 = arith.constant 0 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %x to %s : !matrix to !buffer
    %v = tile.load %s[%c0, %c0] dims [1, 0] : !buffer -> tensor<32x32xf32>
    tile.store %v, %y : tensor<32x32xf32>, !matrix
  }
  return
}
