// y = exp(x) / sum(exp(x)), along each row.

$param ROWS = ?
$param COLS = ?
$param DTYPE = f16
$param ACC = f32
$param OUT = f16

$param BM = 1 in [1, 2, 4]  // A row that is wider than the tile is read twice.
$param BN = 4096 in [1024, 4096]
$param WARPS = 4 in [4, 8]
$param SPLIT = 1  // How many blocks share such a row.
$param KEEP = 0  // How many of its tiles wait in shared memory instead.
$param ENDS = 0  // A row is one aligned tile, and a few elements on either side.
$require SPLIT == 1 || KEEP == 0, "shared memory does not outlast a launch"

$let FITS = COLS != "?" && COLS <= BN
!x = memref<${ROWS}x${COLS}x${DTYPE}>
!y = memref<${ROWS}x${COLS}x${OUT}>
!stored = tensor<${BM}x${BN}x${DTYPE}>
!kept = memref<${BM}x${max(KEEP, 1) * BN}x${DTYPE}, #tile.shared>
!tile = tensor<${BM}x${BN}x${ACC}>
!out = tensor<${BM}x${BN}x${OUT}>
!row = tensor<${BM}x${ACC}>
!parts = tensor<${BM}x${SPLIT}x${ACC}>
!workspace = memref<?x${SPLIT}x${ACC}>
// Being finite, it gives -inf no weight even in a row of nothing else.
$let LOWEST = ACC == "f64" ? "0xFFEFFFFFFFFFFFFF" : "0xFF7FFFFF"
$let FILL = DTYPE == "f8E4M3FN" ? "" : "fill %hidden"
$let FAST = bits(OUT) <= 16 ? "fastmath<afn>" : ""

func.func @softmax(%x: !x, %y: !y) {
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
  $end
  $if FILL != ""
  $if bits(DTYPE) > 16
  %hidden = arith.constant ${DTYPE == "f32" ? "0xFF800000" : "0xFFF0000000000000"} : ${DTYPE}
  $else
  %hidden = arith.constant ${DTYPE == "bf16" ? "0xFF80" : (DTYPE == "f16" ? "0xFC00" : "0xFC")} : ${DTYPE}
  $end
  $end

  $if ENDS
  $let VECTOR = 128 / min(bits(DTYPE), bits(OUT))
  $let REST = COLS - BN
  $require BM == 1 && REST >= VECTOR - 1 && DTYPE != ACC && OUT != ACC, "ENDS needs one row of a narrow type, and room for the ends"
  $let FLAT = "offset: [0], sizes: [1, " + ROWS * COLS + "], strides: [" + ROWS * COLS + ", 1]"
  $let LINE = "memref<1x" + ROWS * COLS + "x"
  $let END = "tensor<1x" + REST + "x"
  $let PART = "memref<1x?x" + OUT + ", strided<[" + COLS + ", 1], offset: ?>>"
  %flat_x = memref.reinterpret_cast %x to ${FLAT} : !x to ${LINE}${DTYPE}>
  %flat_y = memref.reinterpret_cast %y to ${FLAT} : !y to ${LINE}${OUT}>
  tile.grid (%i) to (%rows) step (1) warps ${WARPS} {
    %bn = arith.constant ${BN} : index
    %vector = arith.constant ${VECTOR} : index
    %first = arith.muli %i, %cols : index
    %vectors = arith.ceildivui %first, %vector : index
    %start = arith.muli %vectors, %vector : index
    %skipped = arith.subi %start, %first : index
    %stored = tile.load %flat_x[%c0, %start] : ${LINE}${DTYPE}> -> !stored
    %head = tile.load %x[%i, %c0] : !x -> ${END}${DTYPE}>
    %tail = tile.load %x[%i, %bn] : !x -> ${END}${DTYPE}>
    %place = tile.iota dim 1 : ${END}index>
    %boundary = tensor.splat %skipped : ${END}index>
    %is_head = arith.cmpi slt, %place, %boundary : ${END}index>
    %stored_ends = arith.select %is_head, %head, %tail : ${END}i1>, ${END}${DTYPE}>
    %values = arith.extf %stored : !stored to !tile
    %ends = arith.extf %stored_ends : ${END}${DTYPE}> to ${END}${ACC}>

    %lowest = arith.constant dense<${LOWEST}> : !row
    %middle_top = tile.reduce <maxnumf> %values dim 1 : !tile -> !row
    %ends_top = tile.reduce <maxnumf> %ends dim 1 : ${END}${ACC}> -> !row
    %top = arith.maxnumf %middle_top, %ends_top : !row
    %max = arith.maxnumf %top, %lowest : !row
    %weights = func.call @weigh(%values, %max) : (!tile, !row) -> !tile
    %maxima = tile.broadcast %max dim 1 : !row -> ${END}${ACC}>
    %centered = arith.subf %ends, %maxima : ${END}${ACC}>
    %end_weights = math.exp %centered ${FAST} : ${END}${ACC}>
    %middle_total = tile.reduce <add> %weights dim 1 : !tile -> !row
    %ends_total = tile.reduce <add> %end_weights dim 1 : ${END}${ACC}> -> !row
    %total = arith.addf %middle_total, %ends_total : !row
    %share = func.call @invert(%total) : (!row) -> !row

    %end_shares = tile.broadcast %share dim 1 : !row -> ${END}${ACC}>
    %end_results = arith.mulf %end_weights, %end_shares : ${END}${ACC}>
    %end_out = arith.truncf %end_results : ${END}${ACC}> to ${END}${OUT}>
    %after = arith.addi %skipped, %bn : index
    %left = arith.subi %cols, %after : index
    %back = arith.subi %c0, %skipped : index
    %y_head = memref.subview %y[%i, 0] [1, %skipped] [1, 1] : !y to ${PART}
    %y_tail = memref.subview %y[%i, %after] [1, %left] [1, 1] : !y to ${PART}
    tile.store %end_out, %y_head[%c0, %c0] : ${END}${OUT}>, ${PART}
    tile.store %end_out, %y_tail[%c0, %back] : ${END}${OUT}>, ${PART}
    %out = func.call @normalize(%weights, %share) : (!tile, !row) -> !out
    tile.store %out, %flat_y[%c0, %start] : !out, ${LINE}${OUT}>
  }
  $elif FITS
  tile.grid (%i) to (%rows) step (${BM}) warps ${WARPS} {
    %lowest = arith.constant dense<${LOWEST}> : !row
    %stored = tile.load %x[%i, %c0] ${FILL} : !x -> !stored
    %values = func.call @widen(%stored, %cols, %c0) : (!stored, index, index) -> !tile
    %top = tile.reduce <maxnumf> %values dim 1 : !tile -> !row
    %max = arith.maxnumf %top, %lowest : !row
    %weights = func.call @weigh(%values, %max) : (!tile, !row) -> !tile
    %total = tile.reduce <add> %weights dim 1 : !tile -> !row
    %share = func.call @invert(%total) : (!row) -> !row
    %out = func.call @normalize(%weights, %share) : (!tile, !row) -> !out
    tile.store %out, %y[%i, %c0] : !out, !y
  }
  $else
  %bn = arith.constant ${BN} : index
  %split = arith.constant ${SPLIT} : index
  %stride = arith.constant ${SPLIT * BN} : index
  $if SPLIT > 1
  %maxima = memref.alloc(%rows) : !workspace
  %totals = memref.alloc(%rows) : !workspace
  $end
  tile.grid (%i, %part) to (%rows, %split) step (${BM}, 1) warps ${WARPS} {
    %start = arith.muli %part, %bn : index
    $if KEEP
    %kept = tile.alloc : !kept
    $end
    %lowest = arith.constant dense<${LOWEST}> : !row
    %nothing = arith.constant dense<0.0> : !row
    %max, %total = scf.for %j = %start to %cols step %stride
        iter_args(%old_max = %lowest, %old_total = %nothing) -> (!row, !row) {
      %stored = tile.load %x[%i, %j] ${FILL} : !x -> !stored
      $if KEEP
      tile.store %stored, %kept[%c0, %j] : !stored, !kept
      $end
      %values = func.call @widen(%stored, %cols, %j) : (!stored, index, index) -> !tile
      %top = tile.reduce <maxnumf> %values dim 1 : !tile -> !row
      %new_max = arith.maxnumf %top, %old_max : !row
      %weights = func.call @weigh(%values, %new_max) : (!tile, !row) -> !tile
      %added = tile.reduce <add> %weights dim 1 : !tile -> !row
      %growth = arith.subf %old_max, %new_max : !row
      %decay = math.exp %growth : !row
      %new_total = math.fma %old_total, %decay, %added : !row
      scf.yield %new_max, %new_total : !row, !row
    } {tile.stages = 1}
    $if SPLIT > 1
    tile.store %max, %maxima[%i, %part] dims [0] : !row, !workspace
    tile.store %total, %totals[%i, %part] dims [0] : !row, !workspace
  }
  tile.grid (%i, %part) to (%rows, %split) step (${BM}, 1) warps ${WARPS} {
    %start = arith.muli %part, %bn : index
    %part_max = tile.load %maxima[%i, %c0] : !workspace -> !parts
    %part_total = tile.load %totals[%i, %c0] : !workspace -> !parts
    %max = tile.reduce <maxnumf> %part_max dim 1 : !parts -> !row
    %spread = tile.broadcast %max dim 1 : !row -> !parts
    %growth = arith.subf %part_max, %spread : !parts
    %decay = math.exp %growth : !parts
    %decayed = arith.mulf %part_total, %decay : !parts
    %total = tile.reduce <add> %decayed dim 1 : !parts -> !row
    $end
    %share = func.call @invert(%total) : (!row) -> !row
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
        %far = tile.load %x[%i, %j] ${FILL} : !x -> !stored
        scf.yield %far : !stored
      }
      $else
      %stored = tile.load %x[%i, %j] ${FILL} : !x -> !stored
      $end
      %values = func.call @widen(%stored, %cols, %j) : (!stored, index, index) -> !tile
      %weights = func.call @weigh(%values, %max) : (!tile, !row) -> !tile
      %out = func.call @normalize(%weights, %share) : (!tile, !row) -> !out
      tile.store %out, %y[%i, %j] : !out, !y
    } {tile.stages = 1}
  }
  $end
  return
}

// Gives -inf past the row's end, where a type without it could not be filled.
func.func private @widen(%stored: !stored, %cols: index, %j: index) -> !tile {
  $if DTYPE != ACC
  %wide = arith.extf %stored : !stored to !tile
  $end
  $let VALUES = DTYPE != ACC ? "%wide" : "%stored"
  $if FILL != ""
  return ${VALUES} : !tile
  $else
  %bn = arith.constant ${BN} : index
  %left = arith.subi %cols, %j : index
  %width = arith.minsi %left, %bn : index
  %count = arith.index_cast %width : index to i32
  %counts = tensor.splat %count : tensor<${BM}x${BN}xi32>
  %column = tile.iota dim 1 : tensor<${BM}x${BN}xi32>
  %is_inside = arith.cmpi slt, %column, %counts : tensor<${BM}x${BN}xi32>
  %outside = arith.constant dense<${ACC == "f64" ? "0xFFF0000000000000" : "0xFF800000"}> : !tile
  %values = arith.select %is_inside, ${VALUES}, %outside : tensor<${BM}x${BN}xi1>, !tile
  return %values : !tile
  $end
}

func.func private @weigh(%values: !tile, %max: !row) -> !tile {
  %maxima = tile.broadcast %max dim 1 : !row -> !tile
  %centered = arith.subf %values, %maxima : !tile
  %weights = math.exp %centered ${FAST} : !tile
  return %weights : !tile
}

// The largest weight is 1, so only a row without any has a smaller total.
func.func private @invert(%total: !row) -> !row {
  %one = arith.constant dense<1.0> : !row
  %divisor = arith.maximumf %total, %one : !row
  %share = arith.divf %one, %divisor ${FAST} : !row
  return %share : !row
}

func.func private @normalize(%weights: !tile, %share: !row) -> !out {
  %shares = tile.broadcast %share dim 1 : !row -> !tile
  %result = arith.mulf %weights, %shares : !tile
  $if OUT != ACC
  %out = arith.truncf %result : !tile to !out
  $end
  return ${OUT != ACC ? "%out" : "%result"} : !out
}
