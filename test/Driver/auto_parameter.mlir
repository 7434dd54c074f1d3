// A parameter keeps its default unless the cost model is asked.
// RUN: tile-compile %s --arch=sm_90 --emit=tile | FileCheck %s --check-prefix=DEFAULT
// RUN: tile-compile %s --arch=sm_90 --emit=tile -DTILE=auto | FileCheck %s --check-prefix=AUTO
// RUN: tile-run %s --arch=sm_90 --device=sim -DTILE=auto -DN=5000 --check
// DEFAULT: step (2)
// AUTO: step (2048)

// RUN: not tile-compile %s -DN=auto 2>&1 | FileCheck %s --check-prefix=UNLISTED
// UNLISTED: error: {{.*}}'N'

$param N = 16777216
$param TILE = 2 in [2, 2048]
!vector = memref<${N}xf32>
!tile = tensor<${TILE}xf32>

func.func @twice(%x: !vector, %y: !vector) {
  tile.grid (%i) to (${N}) step (${TILE}) {
    %v = tile.load %x[%i] : !vector -> !tile
    %w = arith.addf %v, %v : !tile
    tile.store %w, %y[%i] : !tile, !vector
  }
  return
}
