// A block keeps the whole filter, and its pipeline runs over tiles of pixels.

$if FORM == "stream"
$require POINTWISE && !WGRAD && !SWAP, "only fprop and dgrad of one tap can stream their pixels, without SWAP"
$let RESULTS = BM + "x" + BN
!pixels = memref<${BM}x${BK}x${A_TYPE}, #tile.shared>
!filters = memref<${B_SHAPE}x${W_TYPE}, #tile.shared>
!acc = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %x_matrix, %w_matrix, %y_matrix = call @view_as_matrices(%x_images, %w_images, %y_images, %c0) : !viewing
  %rows = memref.dim %${C}_matrix, %c1 : !${C}_matrix
  %columns = memref.dim %${C}_matrix, %c2 : !${C}_matrix
  %terms = memref.dim %${A}_matrix, %c2 : !${A}_matrix
  call @require_one_step(%terms) : (index) -> ()
  %zero = arith.constant dense<${ZERO}> : !acc
  %round = arith.constant ${BM * STREAM} : index
  tile.grid (%group, %first, %j) to (${GROUPS}, ${BM * STREAM}, %columns) step (1, ${BM}, ${BN}) warps ${WARPS} {
    %filters = tile.alloc : !filters
    %pixels = tile.alloc : !pixels
    %at = arith.constant 0 : index
    tile.copy %w_matrix${B_WINDOW} to %filters : !w_matrix to !filters
    scf.for %i = %first to %rows step %round {
      tile.copy %${A}_matrix[%group, %i, %at] to %pixels : !${A}_matrix to !pixels
      %sum = tile.gemm %pixels, %filters, %zero {${FLAGS}} : !pixels, !filters, !acc
      %out = func.call @round(%sum) : (!acc) -> !out
      tile.store %out, %${C}_matrix[%group, %i, %j] : !out, !${C}_matrix
    } {tile.stages = ${STAGES}}
  }
  return
}
$end
