// y = transpose(x).

$param ROWS = ?
$param COLS = ?
$param DTYPE = f16
$param OUT = f16

$param BM = 64 in [32, 64, 128]  // The tile of x.
$param BN = 64 in [32, 64, 128]
$param WARPS = 4 in [4, 8]

!x = memref<${ROWS}x${COLS}x${DTYPE}>
!y = memref<${COLS}x${ROWS}x${OUT}>
!tile = memref<${BM}x${BN}x${DTYPE}, #tile.shared>

func.func @transpose(%x: !x, %y: !y) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : !x
  %cols = memref.dim %x, %c1 : !x
  $if ROWS == "?" || COLS == "?"
  %y_rows = memref.dim %y, %c0 : !y
  %y_cols = memref.dim %y, %c1 : !y
  %rows_agree = arith.cmpi eq, %rows, %y_cols : index
  %cols_agree = arith.cmpi eq, %cols, %y_rows : index
  cf.assert %rows_agree, "x and y disagree on rows"
  cf.assert %cols_agree, "x and y disagree on cols"
  $end

  // Neighbouring tiles continue y's rows, so L2 gathers whole lines to write.
  tile.grid (%j, %i) to (%cols, %rows) step (${BN}, ${BM}) warps ${WARPS} {
    %tile = tile.alloc : !tile
    tile.copy %x[%i, %j] to %tile : !x to !tile
    tile.copy %tile to %y[%j, %i] dims [1, 0] : !tile to !y
  }
  return
}
