// y = x * weight / sqrt(mean(x * x) + EPS), along each row.

$param ROWS = ?
$param COLS = ?
$param EPS = "1.0e-6"
$param DTYPE = f16
$param ACC = f32
$param OUT = f16

$param BM = 1 in [1, 2, 4]  // A row that is wider than the tile is read twice.
$param BN = 4096 in [1024, 4096]
$param WARPS = 4 in [4, 8]
$param SPLIT = 1  // How many blocks share such a row.
$param KEEP = 0  // How many of its tiles wait in shared memory instead.
$require SPLIT == 1 || KEEP == 0, "shared memory does not outlast a launch"

$let FITS = COLS != "?" && COLS <= BN
!x = memref<${ROWS}x${COLS}x${DTYPE}>
!y = memref<${ROWS}x${COLS}x${OUT}>
!stored = tensor<${BM}x${BN}x${DTYPE}>
!kept = memref<${BM}x${max(KEEP, 1) * BN}x${DTYPE}, #tile.shared>
!tile = tensor<${BM}x${BN}x${ACC}>
!row = tensor<${BM}x${ACC}>
!parts = tensor<${BM}x${SPLIT}x${ACC}>
!workspace = memref<?x${SPLIT}x${ACC}>
!weight = memref<${COLS}x${DTYPE}>

func.func @rmsnorm(%x: !x, %weight: !weight, %y: !y) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : !x
  %cols = memref.dim %x, %c1 : !x
  $if ROWS == "?" || COLS == "?"
  %y_rows = memref.dim %y, %c0 : !y
  %y_cols = memref.dim %y, %c1 : !y
  %rows_agree = arith.cmpi eq, %rows, %y_rows : index
  %cols_agree = arith.cmpi eq, %cols, %y_cols : index
  cf.assert %rows_agree, "x and y disagree on rows"
  cf.assert %cols_agree, "x and y disagree on cols"
  %weights = memref.dim %weight, %c0 : !weight
  %weights_agree = arith.cmpi eq, %cols, %weights : index
  cf.assert %weights_agree, "x and weight disagree on cols"
  $end

  $if FITS
  tile.grid (%i) to (%rows) step (${BM}) warps ${WARPS} {
    %stored = tile.load %x[%i, %c0] : !x -> !stored
    %values = func.call @widen(%stored) : (!stored) -> !tile
    %squares = arith.mulf %values, %values : !tile
    %total = tile.reduce <add> %squares dim 1 : !tile -> !row
    func.call @store(%values, %total, %weight, %y, %i, %c0) : (!tile, !row, !weight, !y, index, index) -> ()
  }
  $else
  %bn = arith.constant ${BN} : index
  %split = arith.constant ${SPLIT} : index
  %stride = arith.constant ${SPLIT * BN} : index
  $if SPLIT > 1
  %totals = memref.alloc(%rows) : !workspace
  $end
  tile.grid (%i, %part) to (%rows, %split) step (${BM}, 1) warps ${WARPS} {
    %start = arith.muli %part, %bn : index
    $if KEEP
    %kept = tile.alloc : !kept
    $end
    %nothing = arith.constant dense<0.0> : !row
    %total = scf.for %j = %start to %cols step %stride iter_args(%old_total = %nothing) -> (!row) {
      %stored = tile.load %x[%i, %j] : !x -> !stored
      $if KEEP
      tile.store %stored, %kept[%c0, %j] : !stored, !kept
      $end
      %values = func.call @widen(%stored) : (!stored) -> !tile
      %squares = arith.mulf %values, %values : !tile
      %added = tile.reduce <add> %squares dim 1 : !tile -> !row
      %new_total = arith.addf %old_total, %added : !row
      scf.yield %new_total : !row
    } {tile.stages = 1}
    $if SPLIT > 1
    tile.store %total, %totals[%i, %part] dims [0] : !row, !workspace
  }
  tile.grid (%i, %part) to (%rows, %split) step (${BM}, 1) warps ${WARPS} {
    %start = arith.muli %part, %bn : index
    %part_total = tile.load %totals[%i, %c0] : !workspace -> !parts
    %total = tile.reduce <add> %part_total dim 1 : !parts -> !row
    $end
    // Backwards, because L2 still holds the end of the row.
    %last_col = arith.subi %cols, %c1 : index
    scf.for %done = %start to %cols step %stride {
      %left = arith.subi %last_col, %done : index
      %ahead = arith.maxsi %left, %c0 : index
      %number = arith.divui %ahead, %bn : index
      %j = arith.muli %number, %bn : index
      $if KEEP
      %end_of_kept = arith.constant ${KEEP * BN} : index
      %is_kept = arith.cmpi slt, %j, %end_of_kept : index
      %stored = scf.if %is_kept -> !stored {
        %near = tile.load %kept[%c0, %j] : !kept -> !stored
        scf.yield %near : !stored
      } else {
        %far = tile.load %x[%i, %j] : !x -> !stored
        scf.yield %far : !stored
      }
      $else
      %stored = tile.load %x[%i, %j] : !x -> !stored
      $end
      %values = func.call @widen(%stored) : (!stored) -> !tile
      func.call @store(%values, %total, %weight, %y, %i, %j) : (!tile, !row, !weight, !y, index, index) -> ()
    } {tile.stages = 1}
  }
  $end
  return
}

func.func private @widen(%stored: !stored) -> !tile {
  $if DTYPE != ACC
  %wide = arith.extf %stored : !stored to !tile
  $end
  return ${DTYPE != ACC ? "%wide" : "%stored"} : !tile
}

func.func private @store(%values: !tile, %total: !row, %weight: !weight, %y: !y, %i: index, %j: index) {
  %c1 = arith.constant 1 : index
  %cols = memref.dim %y, %c1 : !y
  %integer = arith.index_cast %cols : index to i64
  %count = arith.sitofp %integer : i64 to ${ACC}
  %one = arith.constant 1.0 : ${ACC}
  %share = arith.divf %one, %count : ${ACC}
  %shares = tensor.splat %share : !row
  %eps = arith.constant dense<${EPS}> : !row
  %raised = math.fma %total, %shares, %eps : !row
  %scale = math.rsqrt %raised : !row
  %scales = tile.broadcast %scale dim 1 : !row -> !tile
  %scaled = arith.mulf %values, %scales : !tile

  %stored = tile.load %weight[%j] : !weight -> tensor<${BN}x${DTYPE}>
  $if DTYPE != ACC
  %wide = arith.extf %stored : tensor<${BN}x${DTYPE}> to tensor<${BN}x${ACC}>
  $end
  %weights = tile.broadcast ${DTYPE != ACC ? "%wide" : "%stored"} dim 0 : tensor<${BN}x${ACC}> -> !tile
  %result = arith.mulf %scaled, %weights : !tile
  $if OUT != ACC
  %out = arith.truncf %result : !tile to tensor<${BM}x${BN}x${OUT}>
  $end
  tile.store ${OUT != ACC ? "%out" : "%result"}, %y[%i, %j] : tensor<${BM}x${BN}x${OUT}>, !y
  return
}
