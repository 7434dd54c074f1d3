// Converts a tile of sums to the result's type. The form has defined RESULTS, its shape.

func.func private @round(%results: tensor<${RESULTS}x${ACC}>) -> tensor<${RESULTS}x${OUT}> {
  $if OUT == ACC
  $elif ACC == "i32"
  %out = arith.${OUT == "i8" ? "trunci" : "sitofp"} %results : tensor<${RESULTS}x${ACC}> to tensor<${RESULTS}x${OUT}>
  $elif bits(OUT) != bits(ACC)
  %out = arith.${bits(OUT) < bits(ACC) ? "truncf" : "extf"} %results : tensor<${RESULTS}x${ACC}> to tensor<${RESULTS}x${OUT}>
  $else
  %wide = arith.extf %results : tensor<${RESULTS}x${ACC}> to tensor<${RESULTS}xf32>
  %out = arith.truncf %wide : tensor<${RESULTS}xf32> to tensor<${RESULTS}x${OUT}>
  $end
  return ${OUT == ACC ? "%results" : "%out"} : tensor<${RESULTS}x${OUT}>
}
