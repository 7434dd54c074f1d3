// RUN: %{on-all} %s
// RUN: tile-fuzz %s --arch=sm_80 -DM=1 -DN=2996 -DWARPS=3
// RUN: tile-fuzz %s --arch=sm_80 -DM=128 -DN=32 -DDIM=0
// RUN: tile-fuzz %s --arch=sm_80 -DM=37 -DN=5 -DDIM=0 -DWARPS=8
// RUN: tile-compile %s --arch=sm_90 -DM=1 -DN=1024 --entry=forward | FileCheck %s

$param M = 3
$param N = 200
$param DIM = 1
$param WARPS = 4
!array = memref<${M}x${N}xi32>
!tile = tensor<${M}x${N}xi32>

// Composing h -> a h + b is associative, but not commutative.
func.func private @compose(%a0: i32, %b0: i32, %a1: i32, %b1: i32) -> (i32, i32) {
  %a = arith.muli %a0, %a1 : i32
  %kept = arith.muli %b0, %a1 : i32
  %b = arith.addi %kept, %b1 : i32
  return %a, %b : i32, i32
}

// Odd factors never wipe out what came before.
func.func private @load_odd(%x: !array) -> !tile {
  %v = tile.load %x : !array -> !tile
  %one = arith.constant dense<1> : !tile
  %odd = arith.ori %v, %one : !tile
  return %odd : !tile
}

// The totals of both tiles cross the warps behind one barrier.
// CHECK: st.shared
// CHECK: bar.sync
// CHECK-NOT: bar.sync
$repeat R to 2
func.func @${R ? "backward" : "forward"}(%x: !array {tile.align = 16}, %y: !array {tile.align = 16},
    %gains: !array {tile.align = 16}, %states: !array {tile.align = 16}) {
  tile.grid () to () step () warps ${WARPS} {
    %a = func.call @load_odd(%x) : (!array) -> !tile
    %b = func.call @load_odd(%y) : (!array) -> !tile
    %p, %h = tile.associative_scan %a, %b dim ${DIM} ${R ? "{reverse}" : ""}
        : !tile, !tile -> !tile, !tile {
    ^bb0(%a0: i32, %b0: i32, %a1: i32, %b1: i32):
      %c, %d = func.call @compose(%a0, %b0, %a1, %b1) : (i32, i32, i32, i32) -> (i32, i32)
      tile.yield %c, %d : i32, i32
    }
    tile.store %p, %gains : !tile, !array
    tile.store %h, %states : !tile, !array
  }
  return
}
$end

// The last element so far that is not the blank, which the region captures.
!six = tensor<6xi8>
func.func @fill_forward(%x: memref<6xi8> {fuzz.data = dense<[3, 0, 5, 0, 0, 2]> : tensor<6xi8>},
    %blank: i8 {fuzz.value = 0},
    %forward: memref<6xi8> {fuzz.expect = dense<[3, 3, 5, 5, 5, 2]> : tensor<6xi8>},
    %backward: memref<6xi8> {fuzz.expect = dense<[3, 5, 5, 2, 2, 2]> : tensor<6xi8>}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<6xi8> -> !six
$repeat R to 2
    %filled${R} = tile.associative_scan %v dim 0 ${R ? "{reverse}" : ""} : !six -> !six {
    ^bb0(%seen: i8, %next: i8):
      %is_blank = arith.cmpi eq, %next, %blank : i8
      %last = arith.select %is_blank, %seen, %next : i8
      tile.yield %last : i8
    }
$end
    tile.store %filled0, %forward : !six, memref<6xi8>
    tile.store %filled1, %backward : !six, memref<6xi8>
  }
  return
}
