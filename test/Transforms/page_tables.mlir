// Tiles at loaded places keep TMA and the producer, whatever a table holds, and
// so do pages that fill a buffer together.

// RUN: tile-fuzz %s --arch=sm_90
// RUN: tile-fuzz %s --arch=sm_90 -DI=i64
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHOLE
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DI=i64 2>&1 | FileCheck %s --check-prefix=WHOLE
// WHOLE-COUNT-2: copy uses TMA{{$}}
// WHOLE: a producer warp loads ahead

// RUN: tile-fuzz %s --arch=sm_90 -DPAGE=16
// RUN: tile-fuzz %s --arch=sm_100 -DPAGE=16 -DSUBVIEW=1
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DPAGE=16 2>&1 | FileCheck %s --check-prefix=PARTS
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DPAGE=16 -DSUBVIEW=1 2>&1 | FileCheck %s --check-prefix=PARTS
// PARTS: copy uses TMA, for a part of its buffer
// PARTS: a producer warp loads ahead

// RUN: tile-fuzz %s --arch=sm_80 -DPAGE=16
// RUN: tile-fuzz %s --arch=sm_75 -DPAGE=32
// RUN: tile-fuzz %s --arch=sm_90 -DPAGE=4
// RUN: tile-compile %s --arch=sm_80 --explain -o /dev/null -DPAGE=16 2>&1 | FileCheck %s --check-prefix=ASYNC
// ASYNC-COUNT-2: copy uses cp.async, 16 bytes
// ASYNC: loop is pipelined in 3 stages
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DPAGE=4 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: copy cannot use TMA: the tile needs a multiple of 8 rows

// Each page overwrites half of the one before, so their order matters.
// RUN: tile-fuzz %s --arch=sm_90 -DPAGE=32 -DPITCH=16
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DPAGE=32 -DPITCH=16 2>&1 | FileCheck %s --check-prefix=OVERLAP
// OVERLAP: a producer cannot issue it: its buffer has another writer

$param I = "i32"
$param PAGE = 64
$param PITCH = 0
$param SUBVIEW = 0
$let STEP = PITCH ? PITCH : PAGE
$let PARTS = (64 - PAGE) / STEP + 1
$let FAR = I == "i32" ? "2147483647, -2147483648" : "4294967297, -9223372036854775807"
!pages = memref<5x${PAGE}x64xf16>
!table = memref<10x${I}>
!buffer = memref<64x64xf16, #tile.shared>
!part = memref<${PAGE}x64xf16, strided<[64, 1], offset: ?>, #tile.shared>
!acc = tensor<64x64xf32>

func.func @paged(%q: memref<64x64xf16> {tile.align = 16}, %k: !pages {tile.align = 16},
                 %table: !table {fuzz.data = dense<[3, 0, -1, 4, 5, ${FAR}, 1, 2, 2]> : tensor<10x${I}>},
                 %o: memref<64x64xf32> {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %parts = arith.constant ${PARTS} : index
  %step = arith.constant ${STEP} : index
  tile.grid () to () step () {
    %sq = tile.alloc : !buffer
    %sk = tile.alloc : !buffer
    tile.copy %q to %sq : memref<64x64xf16> to !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %j = %c0 to %c10 step %parts iter_args(%acc = %zero) -> (!acc) {
      scf.for %part = %c0 to %parts step %c1 {
        %entry = arith.addi %j, %part : index
        %word = memref.load %table[%entry] : !table
        %page = arith.index_cast %word : ${I} to index
        %row = arith.muli %part, %step : index
        $if SUBVIEW
        %rows = memref.subview %sk[%row, 0] [${PAGE}, 64] [1, 1] : !buffer to !part
        tile.copy %k[%page, %c0, %c0] to %rows : !pages to !part
        $else
        tile.copy %k[%page, %c0, %c0] to %sk[%row, %c0] shape [${PAGE}, 64] : !pages to !buffer
        $end
      }
      %next = tile.gemm %sq, %sk, %acc : !buffer, !buffer, !acc
      scf.yield %next : !acc
    } {tile.stages = 3, tile.split = 1}
    tile.store %sum, %o : !acc, memref<64x64xf32>
  }
  return
}
