// The stand-in gives every kernel the same time. With -DBIG=1 only one
// setting compiles, and it is not the default, whose buffer is too large.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{cache} = env TILE_CACHE_DIR=%t/cache
// DEFINE: %{tune} = %{gpu} TILE_CACHE_DIR=%t/cache tile-run --tune
// RUN: tile-compile %s --candidates=5 | count 2
// RUN: tile-compile %s --candidates=5 -DBIG=1 | FileCheck %s --check-prefix=LIST --implicit-check-not=N=
// LIST: N=32

// RUN: %{tune} %s -DBIG=1 --arg zeros:1 2>&1 | not grep 'tuning \['
// RUN: %{cache} tile-compile %s -DBIG=1 --tuned --emit=tile 2>&1 | FileCheck %s --check-prefix=TUNED --implicit-check-not=warning
// TUNED: tensor<32xi32>
// RUN: %{cache} tile-run %s -DBIG=1 --tuned --arg zeros:3 --check 2>&1 | FileCheck %s --check-prefix=RAN --implicit-check-not=warning
// RAN: check passed
// RUN: %{cache} not tile-compile %s -DBIG=1 2>&1 | FileCheck %s --check-prefix=UNASKED
// UNASKED: error: {{.*}}shared memory

// RUN: %{cache} tile-compile %s --tuned --emit=tile 2>&1 | FileCheck %s --check-prefixes=NONE,USUAL
// RUN: %{cache} tile-run %s --tuned --arg zeros:3 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: warning: 'count' has not been tuned for sm_90 with this text and these parameters
// USUAL: tensor<64xi32>

// A request finds the winner of its text.
// DEFINE: %{request} = softmax rows=4 cols=64
// RUN: %{cache} tile-gen %{request} --tuned 2>&1 >/dev/null | grep "warning: 'softmax' has not been tuned"
// RUN: tile-gen %{request} | %{tune} - --candidates=2 > winner
// RUN: %{cache} tile-gen %{request} --tuned >> winner 2>&1
// RUN: FileCheck %s --check-prefix=REQUEST --implicit-check-not=warning < winner
// REQUEST-COUNT-2: tried
// REQUEST: tuned: BM=[[BM:[0-9]+]]
// REQUEST: param BM = [[BM]];
// RUN: %{cache} tile-compile --request='%{request}' --tuned 2>&1 | not grep warning

// RUN: %{gpu} TILE_CACHE_BYTES=0 python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
// RUN:   tile-run %s --arg zeros:1 --tune < /dev/null | FileCheck %s --check-prefix=BAR
// BAR: tuning [{{\.+}}]{{.*}}tuning [{{#+\.+}}]{{.*}}tried

// RUN: not tile-run %s --candidates=2 2>&1 | grep 'error: --candidates takes a count from 1 up, for --tune'
// RUN: not tile-compile %s --candidates=2 --tuned 2>&1 | grep 'error: --candidates takes neither'
// RUN: not tile-gen %{request} --candidates=2 --tuned 2>&1 | grep 'error: --candidates does not take'

$param N = 64 in [32, 64]
$param BIG = 0
$let SIZE = 64 + BIG * (N - 32) * 2046
!buffer = memref<${SIZE}xi32, #tile.shared>
!v = tensor<${N}xi32>

func.func @count(%x: memref<?xi32>) {
  tile.grid () to () step () {
    %buffer = tile.alloc : !buffer
    tile.copy %x to %buffer : memref<?xi32> to !buffer
    %v = tile.load %buffer : !buffer -> !v
    %one = arith.constant dense<1> : !v
    %w = arith.addi %v, %one : !v
    tile.store %w, %x : !v, memref<?xi32>
  }
  return
}
