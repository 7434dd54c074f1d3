// RUN: tile-opt %s --tile-check-program=arch=sm_90a | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_90a
// RUN: not tile-opt %s --tile-check-program=arch=sm_61 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// CHECK: module attributes {tile.arch = "sm_90", tile.phase = "tile-check-program"}
// UNKNOWN: error: unknown arch 'sm_61'; the known ones are sm_70, sm_75, sm_80, sm_86, sm_87, sm_89, sm_90, sm_100, sm_103, sm_110, sm_120, sm_121

func.func @copy(%x: memref<7xi16>, %y: memref<7xi16>) {
  tile.grid () to () step () {
    tile.copy %x to %y : memref<7xi16> to memref<7xi16>
  }
  return
}
