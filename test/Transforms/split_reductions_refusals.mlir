// A loop that cannot be split stays whole, and gives the same result.

// DEFINE: %{case} = none
// DEFINE: %{check} = tile-run %s -DCASE=%{case} --arch=sm_80 --device=sim --check \
// DEFINE:   && tile-compile %s -DCASE=%{case} --arch=sm_80 --explain -o %t 2>&1 \
// DEFINE:   | FileCheck %s --check-prefix=%{case}

// RUN: %{check}
// none: the sum is split into 2 parts

// REDEFINE: %{case} = scaled
// RUN: %{check}
// scaled: not split: the loop carries a value that is not just a sum of products

// REDEFINE: %{case} = stores
// RUN: %{check}
// stores: not split: global memory is written in or before the loop

// REDEFINE: %{case} = stale
// RUN: %{check}
// stale: not split: an iteration may read shared memory that an earlier one wrote

// REDEFINE: %{case} = leftover
// RUN: %{check}
// leftover: not split: shared memory that the loop writes is read after it

// REDEFINE: %{case} = nested
// RUN: %{check}
// nested: not split: the loop is not at the top level of its grid

$param CASE = none
!acc = tensor<16x16xi32>
!buffer = memref<16x16xi8, #tile.shared>

func.func @sum(%a: memref<16x64xi8>, %c: memref<16x16xi32>, %copy: memref<16x16xi8>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %k = arith.constant 64 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %a[%c0, %c0] to %s : memref<16x64xi8> to !buffer
    %zero = arith.constant dense<0> : !acc
    $if CASE == "nested"
    scf.for %again = %c0 to %k step %c16 {
    $end
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %zero) -> (!acc) {
      $if CASE != "stale"
      tile.copy %a[%c0, %p] to %s : memref<16x64xi8> to !buffer
      $end
      %next = tile.gemm %s, %s, %acc : !buffer, !buffer, !acc
      $if CASE == "stale"
      tile.copy %a[%c0, %p] to %s : memref<16x64xi8> to !buffer
      $elif CASE == "stores"
      tile.copy %s to %copy : !buffer to memref<16x16xi8>
      $end
      %twice = arith.addi %next, %next : !acc
      scf.yield ${CASE == "scaled" ? "%twice" : "%next"} : !acc
    } {tile.split = 2}
    tile.store %sum, %c : !acc, memref<16x16xi32>
    $if CASE == "nested"
    }
    $elif CASE == "leftover"
    tile.copy %s to %copy : !buffer to memref<16x16xi8>
    $end
  }
  return
}
