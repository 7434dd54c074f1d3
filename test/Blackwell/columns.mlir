// Accumulators of 128x256, 128x256 and 128x64 fit only if one is dead by then.
// RUN: not tile-compile %s --arch=sm_100 2>&1 | FileCheck %s
// CHECK: columns.mlir:{{.*}} error: this grid needs 576 columns of tensor memory, but the limit is 512
// RUN: tile-run %s -DALL_LIVE=0 --arch=sm_100 --device=sim --check --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REUSED
// REUSED: grid uses 512 columns of tensor memory
$param ALL_LIVE = 1

!wide = memref<128x256xf32>
!narrow = memref<128x64xf32>
!wide_acc = memref<128x256xf32, #tile.tmem>
!narrow_acc = memref<128x64xf32, #tile.tmem>

func.func @rotate(%x: !wide, %y: !wide, %z: !narrow) {
  tile.grid () to () step () warps 16 {
    %first = tile.alloc : !wide_acc
    %second = tile.alloc : !wide_acc
    %third = tile.alloc : !narrow_acc
    tile.copy %x to %first : !wide to !wide_acc
    tile.copy %y to %second : !wide to !wide_acc
    $if ALL_LIVE
    tile.copy %z to %third : !narrow to !narrow_acc
    tile.copy %first to %y : !wide_acc to !wide
    $else
    tile.copy %first to %y : !wide_acc to !wide
    tile.copy %z to %third : !narrow to !narrow_acc
    $end
    tile.copy %second to %x : !wide_acc to !wide
    tile.copy %third to %z : !narrow_acc to !narrow
  }
  return
}
