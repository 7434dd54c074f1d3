# Prints a program that adds up 600 scalar arguments.
BEGIN {
  count = 600
  printf "func.func @sum(%%y: memref<f64>"
  for (i = 1; i <= count; ++i) printf ", %%x%d: f64", i
  print ") {"
  print "tile.grid () to () step () {"
  print "%s0 = arith.constant 0.0 : f64"
  for (i = 1; i <= count; ++i)
    printf "%%s%d = arith.addf %%s%d, %%x%d : f64\n", i, i - 1, i
  printf "%%v = tensor.splat %%s%d : tensor<f64>\n", count
  print "tile.store %v, %y : tensor<f64>, memref<f64>"
  print "}"
  print "return"
  print "}"
}
