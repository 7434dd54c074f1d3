// The general form: the matrices' product, in a pipeline.

$if FORM == "product"
$let GATHERS = DGRAD && CELL
$let ROWS = GATHERS ? BM - OVERHANG : BM
$let SUMS = SWAP ? BN + "x" + BM : BM + "x" + BN
$let RESULTS = GATHERS ? ROWS + "x" + STRIDE_W * CELL : SUMS
!a_tile = memref<${WGRAD ? BK + "x" + BM : BM + "x" + BK}x${A_TYPE}, #tile.shared>
!b_tile = memref<${B_SHAPE}x${B_TYPE}, #tile.shared>
!acc = tensor<${SUMS}x${ACC}>
!results = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  $if CELL
  %x_runs, %w_runs = call @form_runs(%x_images, %w_images, %y_images) : (!x_images, !w_images, !y_images) -> (!x_images, !w_images)
  $end
  $let IMAGES = CELL ? "%x_runs, %w_runs, %y_images" : "%x_images, %w_images, %y_images"
  %first:3 = call @view_as_matrices(${IMAGES}, %c0) : !viewing
  $let RESULT = "%first#" + (DGRAD ? 0 : WGRAD ? 1 : 2)
  %rows = memref.dim ${RESULT}, %c1 : !${C}_matrix
  %columns = memref.dim ${RESULT}, %c2 : !${C}_matrix
  %zero = arith.constant dense<${ZERO}> : !acc
  tile.grid (%group, %phase, %i, %j)
      to (${GROUPS}, ${PHASES}, %rows, ${GATHERS ? 1 : "%columns"})
      step (1, 1, ${ROWS}, ${BN}) warps ${WARPS} {
    %x_matrix, %w_matrix, %y_matrix = func.call @view_as_matrices(${IMAGES}, %phase) : !viewing
    %length = memref.dim %${A}_matrix, ${WGRAD ? "%c1" : "%c2"} : !${A}_matrix
    // Only runs lie in workspace, whose alignment a pin can count on.
    $let VIA = CACHED && CELL ? " via cp_async" : ""
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %step = arith.constant ${BK} : index
    %sum = scf.for %at = %c0 to %length step %step iter_args(%acc = %zero) -> (!acc) {
      tile.copy %${A}_matrix[%group, ${WGRAD ? "%at, %i" : "%i, %at"}] to %sa${FPROP ? VIA : ""} : !${A}_matrix to !a_tile
      tile.copy %${B}_matrix${B_WINDOW} to %sb${VIA} : !${B}_matrix to !b_tile
      $if SWAP
      %next = tile.gemm %sb, %sa, %acc {${FLAGS}} : !b_tile, !a_tile, !acc
      $else
      %next = tile.gemm %sa, %sb, %acc {${FLAGS}} : !a_tile, !b_tile, !acc
      $end
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}, tile.split = ${SPLIT}}
    $if GATHERS
    $require !SWAP && ROWS > 0 && BN >= RUN, "a tile must hold whole runs, and more rows than the overhang"
    $let SCRATCH = "memref<" + BM + "x" + RUN + "x" + ACC + ", #tile.shared>"
    %shares = tile.alloc : ${SCRATCH}
    tile.store %sum, %shares : !acc, ${SCRATCH}
    %overhang = arith.constant ${OVERHANG} : index
    %own = tile.load %shares[%overhang, %c0] : ${SCRATCH} -> !results
    %results = scf.for %back = %c0 to %overhang step %c1 iter_args(%so_far = %own) -> (!results) {
      %later = arith.subi %overhang, %back : index
      %column = arith.muli %later, %columns : index
      %share = tile.load %shares[%back, %column] : ${SCRATCH} -> !results
      %more = ${ADD} %so_far, %share : !results
      scf.yield %more : !results
    }
    $end
    %out = func.call @round(${GATHERS ? "%results" : "%sum"}) : (!results) -> !out
    tile.store %out, %${C}_matrix[%group, %i, %j]${SWAP ? " dims [2, 1]" : ""} : !out, !${C}_matrix
  }
  return
}
$end
