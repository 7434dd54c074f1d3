// Groups so small that their products would fill a corner of one instruction.

$if FORM == "groups"
$let SUMS = (WGRAD ? BK + "x" : "") + BM + "x" + BN
$let RESULTS = WGRAD ? BN : SUMS
!acc = tensor<${SUMS}x${ACC}>
!results = tensor<${RESULTS}x${ACC}>
!out = tensor<${RESULTS}x${OUT}>
$let EXTEND = ACC == "i32" ? "arith.extsi" : "arith.extf"
!a_tile = tensor<${SUMS}x${A_TYPE}>
!b_tile = tensor<${SUMS}x${B_TYPE}>
func.func private @multiply_add(%a: !a_tile, %b: !b_tile, %acc: !acc) -> !acc {
  $if A_TYPE != ACC
  %wide_a = ${EXTEND} %a : !a_tile to !acc
  $end
  $if B_TYPE != ACC
  %wide_b = ${EXTEND} %b : !b_tile to !acc
  $end
  $let FACTORS = (A_TYPE == ACC ? "%a" : "%wide_a") + ", " + (B_TYPE == ACC ? "%b" : "%wide_b")
  $if ACC == "i32"
  %products = arith.muli ${FACTORS} : !acc
  %sum = arith.addi %products, %acc : !acc
  $else
  %sum = math.fma ${FACTORS}, %acc : !acc
  $end
  return %sum : !acc
}

func.func private @convolve(%x_images: !x_images, %w_images: !w_images, %y_images: !y_images) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant dense<${ZERO}> : !acc
  $if WGRAD
  %x_matrix, %w_matrix, %y_matrix = call @view_as_matrices(%x_images, %w_images, %y_images, %c0) : !viewing
  %pixels = memref.dim %x_matrix, %c1 : !x_matrix
  %terms = memref.dim %x_matrix, %c2 : !x_matrix
  %kg = memref.dim %w_matrix, %c1 : !w_matrix
  // Each of SPLIT blocks sums its share of the pixels, and a second launch adds the shares.
  $let SHARES = "memref<" + SPLIT + "x?x?x" + GROUPS + "x" + ACC + ">"
  %shares = memref.alloc(%kg, %terms) : ${SHARES}
  %rows = arith.constant ${BM} : index
  %round = arith.constant ${BM * SPLIT} : index
  tile.grid (%part, %i, %j, %group) to (${SPLIT}, %kg, %terms, ${GROUPS}) step (1, 1, ${BK}, ${BN}) warps ${WARPS} {
    %first = arith.muli %part, %rows : index
    %sum = scf.for %at = %first to %pixels step %round iter_args(%acc = %zero) -> (!acc) {
      %dy = tile.load %y_matrix[%group, %at, %i] dims [1, 0] : !y_matrix -> tensor<${BM}x${BN}x${A_TYPE}>
      %a = tile.broadcast %dy dim 0 : tensor<${BM}x${BN}x${A_TYPE}> -> !a_tile
      %b = tile.load %x_matrix[%group, %at, %j] dims [2, 1, 0] : !x_matrix -> !b_tile
      %next = func.call @multiply_add(%a, %b, %acc) : (!a_tile, !b_tile, !acc) -> !acc
      scf.yield %next : !acc
    } {tile.stages = 1}
    %share = tile.reduce <add> %sum dim 1 : !acc -> tensor<${BK}x${BN}x${ACC}>
    tile.store %share, %shares[%part, %i, %j, %group] : tensor<${BK}x${BN}x${ACC}>, ${SHARES}
  }
  tile.grid (%i, %j, %group) to (%kg, %terms, ${GROUPS}) step (1, 1, ${BN}) {
    %all = tile.load %shares[%c0, %i, %j, %group] dims [0, 3] : ${SHARES} -> tensor<${SPLIT}x${BN}x${ACC}>
    %results = tile.reduce <add> %all dim 0 : tensor<${SPLIT}x${BN}x${ACC}> -> !results
    %out = func.call @round(%results) : (!results) -> !out
    tile.store %out, %w_matrix[%group, %i, %j] dims [0] : !out, !w_matrix
  }
  $else
  %first:3 = call @view_as_matrices(%x_images, %w_images, %y_images, %c0) : !viewing
  %pixels = memref.dim %first#${FPROP ? 2 : 0}, %c1 : !${C}_matrix
  %columns = memref.dim %first#${FPROP ? 2 : 0}, %c2 : !${C}_matrix
  tile.grid (%i, %phase, %j, %group) to (%pixels, ${PHASES}, %columns, ${GROUPS}) step (${BM}, 1, 1, ${BN}) warps ${WARPS} {
    %x_matrix, %w_matrix, %y_matrix = func.call @view_as_matrices(%x_images, %w_images, %y_images, %phase) : !viewing
    %terms = memref.dim %${A}_matrix, %c2 : !${A}_matrix
    %sum = scf.for %at = %c0 to %terms step %c1 iter_args(%acc = %zero) -> (!acc) {
      %a = tile.load %${A}_matrix[%group, %i, %at] dims [1, 0] : !${A}_matrix -> !a_tile
      %tap = tile.load %w_matrix[%group, ${FPROP ? "%j, %at" : "%at, %j"}] dims [0] : !w_matrix -> tensor<${BN}x${B_TYPE}>
      %b = tile.broadcast %tap dim 0 : tensor<${BN}x${B_TYPE}> -> !b_tile
      %next = func.call @multiply_add(%a, %b, %acc) : (!a_tile, !b_tile, !acc) -> !acc
      scf.yield %next : !acc
    } {tile.stages = 1}
    %out = func.call @round(%sum) : (!results) -> !out
    tile.store %out, %${C}_matrix[%group, %i, %j] dims [1, 0] : !out, !${C}_matrix
  }
  $end
  return
}
$end
