// ptxas can swap the operands of a subtraction that it fuses with a maximum.

// RUN: tile-compile %s --arch=sm_90 | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_90
// CHECK: not.b32
// CHECK: max.s32

!vector = memref<128xi32>
!tile = tensor<128xi32>

func.func @excess(%a: !vector, %b: !vector, %y: !vector) {
  tile.grid () to () step () {
    %u = tile.load %a : !vector -> !tile
    %v = tile.load %b : !vector -> !tile
    %zero = arith.constant dense<0> : !tile
    %difference = arith.subi %u, %v : !tile
    %excess = arith.maxsi %difference, %zero : !tile
    tile.store %excess, %y : !tile, !vector
  }
  return
}
