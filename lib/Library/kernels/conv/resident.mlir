// With few terms, fprop's columns go straight into registers, and L1 serves their
// overlap. A block keeps the whole filter for several tiles.

$if FORM == "resident"
$let RESULTS = BM + "x" + BN
!filters = memref<${B_SHAPE}x${W_TYPE}, #tile.shared>
!columns = tensor<${BM}x${BK}x${X_TYPE}>
!acc = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  $if CELL
  %x_runs, %w_runs = call @form_runs(%x_images, %w_images, %y_images) : (!x_images, !w_images, !y_images) -> (!x_images, !w_images)
  $end
  $let IMAGES = CELL ? "%x_runs, %w_runs, %y_images" : "%x_images, %w_images, %y_images"
  %x_matrix, %w_matrix, %y_matrix = call @view_as_matrices(${IMAGES}, %c0) : !viewing
  %pixels = memref.dim %x_matrix, %c1 : !x_matrix
  %terms = memref.dim %x_matrix, %c2 : !x_matrix
  %kg = memref.dim %w_matrix, %c1 : !w_matrix
  %zero = arith.constant dense<${ZERO}> : !acc
  call @require_one_step(%terms) : (index) -> ()
  %rows = arith.constant ${BM} : index
  %share = arith.constant ${BM * RESIDENT} : index
  tile.grid (%group, %i, %j) to (${GROUPS}, %pixels, %kg) step (1, ${BM * RESIDENT}, ${BN}) warps ${WARPS} {
    %filters = tile.alloc : !filters
    %at = arith.constant 0 : index
    tile.copy %w_matrix${B_WINDOW} to %filters : !w_matrix to !filters
    scf.for %offset = %c0 to %share step %rows {
      %row = arith.addi %i, %offset : index
      %columns = tile.load %x_matrix[%group, %row, %at] : !x_matrix -> !columns
      %sum = tile.gemm %columns, %filters, %zero {${FLAGS}} : !columns, !filters, !acc
      %out = func.call @round(%sum) : (!acc) -> !out
      tile.store %out, %y_matrix[%group, %row, %j] : !out, !y_matrix
    } {tile.stages = 1}
  }
  return
}
$end
