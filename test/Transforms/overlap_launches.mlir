// DEFINE: %{overlap} = %{barriers} --tile-overlap-launches
// RUN: tile-opt %s --tile-check-program=arch=sm_90 %{overlap} \
// RUN:   | FileCheck %s --implicit-check-not=await_launches
// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{overlap} \
// RUN:   | FileCheck %s --check-prefix=OLDER --implicit-check-not=await_launches
// RUN: tile-run %s --device=sim --check --arch=sm_90

// OLDER-COUNT-3: tile_gpu.launch

!vector = memref<100xi32>
func.func @chain(%x: !vector, %y: !vector) {
  %first = memref.alloc() : !vector
  // CHECK: tile_gpu.launch
  // CHECK: tile.grid
  tile.grid () to () step () {
    tile.copy %x to %first : !vector to !vector
  }
  memref.dealloc %first : !vector
  %second = memref.alloc() : !vector
  // Even a launch on other memrefs waits, since workspace is reused.
  // CHECK: tile_gpu.launch
  // CHECK: tile_gpu.await_launches
  // CHECK-NEXT: tile.grid
  tile.grid () to () step () {
    tile.copy %x to %second : !vector to !vector
  }
  // CHECK: tile_gpu.launch
  // CHECK: tile_gpu.await_launches
  // CHECK-NEXT: tile.grid
  tile.grid () to () step () {
    tile.copy %second to %y : !vector to !vector
  }
  return
}
