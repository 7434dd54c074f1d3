// A producer's loads leave L2 first only if no later block can read them.

// DEFINE: %{explain} = tile-compile %s --arch=sm_90 --explain -o %t.ptx
// RUN: %{explain} 2>&1 | FileCheck %s --check-prefix=ONCE
// RUN: FileCheck %s --input-file=%t.ptx --check-prefixes=FIRST,TMA
// RUN: %{explain} -DSTART=%%row -DEND=%%next -DPAGE=%%c0 2>&1 | FileCheck %s --check-prefix=ONCE
// RUN: %{explain} -DPAGE=%%half -DCOLUMN=%%side 2>&1 | FileCheck %s --check-prefix=ONCE
// ONCE: copy has the cache hint evict_first: no later block reads its tiles

// Loops that start at the block's index but overlap, a quotient, and a table.
// RUN: %{explain} -DSTART=%%row -DPAGE=%%c0 2>&1 | FileCheck %s --check-prefix=AGAIN
// RUN: %{explain} -DSTART=%%row -DEND=%%beyond -DPAGE=%%c0 2>&1 | FileCheck %s --check-prefix=AGAIN
// RUN: %{explain} -DPAGE=%%half 2>&1 | FileCheck %s --check-prefix=AGAIN
// RUN: %{explain} -DPAGE=%%loaded 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: copy uses TMA
// AGAIN-NOT: cache hint

// A program's own hints reach every kind of instruction but cp.async.
// RUN: %{explain} -DHINT=evict_normal 2>&1 | FileCheck %s --check-prefix=NORMAL
// RUN: not grep L2::cache_hint %t.ptx
// NORMAL: copy has the cache hint evict_normal
// RUN: %{explain} -DHINT=evict_last
// RUN: FileCheck %s --input-file=%t.ptx --check-prefixes=LAST,TMA,STAGED,OTHERS
// RUN: tile-compile %s --arch=sm_80 -DHINT=evict_last --explain -o %t.ptx 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DROPPED
// RUN: FileCheck %s --input-file=%t.ptx --check-prefixes=LAST,ASYNC,OTHERS
// RUN: not grep cp.async.*cache_hint %t.ptx
// DROPPED: cache hint is dropped: ptxas miscompiles a cp.async that has one
// FIRST-DAG: createpolicy.fractional.L2::evict_first
// LAST-DAG: createpolicy.fractional.L2::evict_last
// TMA-DAG: cp.async.bulk.tensor.3d.shared::cluster.global{{.*}}.L2::cache_hint
// STAGED-DAG: cp.async.bulk.tensor.3d.global.shared::cta{{.*}}.L2::cache_hint
// ASYNC-DAG: cp.async.cg.shared.global
// OTHERS-DAG: ld.global.L2::cache_hint.b32
// OTHERS-DAG: st.global.L2::cache_hint.b32

// RUN: tile-run %s --device=sim --check -DHINT=evict_last -DTILES=2 --arch=sm_90
// RUN: tile-run %s --device=sim --check -DHINT=evict_first -DTILES=2 --arch=sm_80
// RUN: tile-run %s --device=sim --check -DHINT=evict_first -DTILES=2 --arch=sm_75 --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OLD
// OLD: cache hint is dropped: it needs sm_80 or later, not sm_75

$param TILES = 401
$param PAGE = "%i"
$param START = "%c0"
$param END = "%n"
$param COLUMN = "%c0"
$param HINT = "none"
$let ATTRIBUTE = HINT == "none" ? "" : "{tile.cache = #hint}"
#hint = "${HINT}"
!x = memref<${TILES}x${TILES * 128}x128xf16>
!y = memref<${TILES}x64x64xf32>
!table = memref<${TILES}xi32>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>

func.func @hints(%x: !x {tile.align = 16}, %table: !table, %y: !y {tile.align = 16}, %z: !table) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %n = arith.constant ${TILES * 128} : index
  tile.grid (%i) to (${TILES}) step (1) {
    %entry = tile.load %table[%i] ${ATTRIBUTE} : !table -> tensor<i32>
    tile.store %entry, %z[%i] ${ATTRIBUTE} : tensor<i32>, !table
    %word = tensor.extract %entry[] : tensor<i32>
    %loaded = arith.index_cast %word : i32 to index
    %half = arith.divui %i, %c2 : index
    %parity = arith.remui %i, %c2 : index
    %side = arith.muli %parity, %c64 : index
    %row = arith.muli %i, %c128 : index
    %next = arith.addi %row, %c128 : index
    %beyond = arith.addi %next, %c64 : index
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %j = ${START} to ${END} step %c64 iter_args(%acc = %zero) -> (!acc) {
      tile.copy %x[${PAGE}, %j, ${COLUMN}] to %s ${ATTRIBUTE} : !x to !buffer
      %new = tile.gemm %s, %s, %acc {transpose_b} : !buffer, !buffer, !acc
      scf.yield %new : !acc
    } {tile.stages = 2, tile.split = 1}
    tile.store %sum, %y[%i, %c0, %c0] ${ATTRIBUTE} : !acc, !y
  }
  return
}
