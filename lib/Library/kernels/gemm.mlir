// c = activation(a * b + bias), for any sizes and on every target.

$param M = ?
$param N = ?
$param K = ?
$param BATCH = none  // Or the size of one more leading axis.
$param TRANSPOSE_A = 0  // a is stored as K x M.
$param TRANSPOSE_B = 1  // b is stored as N x K.
$param DTYPE = f16
$param ACC = f32
$param OUT = f16
$param TF32 = 0
$param FAST_SUMS = 0  // Sums of fp8 products stay in the tensor core.
$param BIAS = none  // Or the type of a vector that is added to each row.
$param ACTIVATION = none  // Or relu, gelu or silu.

$param BM = 128 in [64, 128, 256]  // The tile of c, and the step along K.
$param BN = 128 in [64, 128, 256]
$param BK = 32 in [32, 64]
$param WARPS = 4 in [4, 8]
$param STAGES = 3 in [3, 4]
$param SPLIT = 1  // How many blocks share the sum for one tile.
$param SWAP = 0  // Computes the transpose: tensor cores need many rows, but few columns.

$let BATCHED = BATCH != "none"
$let BATCH_SIZE = BATCHED ? BATCH + "x" : ""
$let BATCH_INDEX = BATCHED ? "%item, " : ""
$let SUMS = SWAP ? BN + "x" + BM : BM + "x" + BN
!a = memref<${BATCH_SIZE}${TRANSPOSE_A ? K + "x" + M : M + "x" + K}x${DTYPE}>
!b = memref<${BATCH_SIZE}${TRANSPOSE_B ? N + "x" + K : K + "x" + N}x${DTYPE}>
!c = memref<${BATCH_SIZE}${M}x${N}x${OUT}>
!a_tile = memref<${TRANSPOSE_A ? BK + "x" + BM : BM + "x" + BK}x${DTYPE}, #tile.shared>
!b_tile = memref<${TRANSPOSE_B ? BN + "x" + BK : BK + "x" + BN}x${DTYPE}, #tile.shared>
!acc = tensor<${SUMS}x${ACC}>
!out = tensor<${SUMS}x${OUT}>
$let HAS_EPILOGUE = BIAS != "none" || ACTIVATION != "none"
$let WORK = OUT == "i8" || OUT == "i32" || ACC == "f64" ? ACC : (OUT == "f64" ? OUT : "f32")
$if HAS_EPILOGUE
!work = tensor<${SUMS}x${WORK}>
$end
$if FAST_SUMS
#fast = "fast"
$end
$if BIAS != "none"
!bias = memref<${N}x${BIAS}>
$end

func.func @gemm(%a: !a, %b: !b, ${BIAS != "none" ? "%bias: !bias, " : ""}%c: !c) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  $if BATCHED
  %c2 = arith.constant 2 : index
  %batch = memref.dim %c, %c0 : !c
  $end
  %m = memref.dim %c, %c${BATCHED} : !c
  %n = memref.dim %c, %c${BATCHED + 1} : !c
  %k = memref.dim %a, %c${BATCHED + !TRANSPOSE_A} : !a
  %step = arith.constant ${BK} : index

  $if BATCH == "?"
  %a_batch = memref.dim %a, %c0 : !a
  %b_batch = memref.dim %b, %c0 : !b
  %a_batch_agrees = arith.cmpi eq, %a_batch, %batch : index
  %b_batch_agrees = arith.cmpi eq, %b_batch, %batch : index
  cf.assert %a_batch_agrees, "a and c disagree on the batch"
  cf.assert %b_batch_agrees, "b and c disagree on the batch"
  $end
  $if M == "?"
  %a_m = memref.dim %a, %c${BATCHED + TRANSPOSE_A} : !a
  %m_agrees = arith.cmpi eq, %a_m, %m : index
  cf.assert %m_agrees, "a and c disagree on m"
  $end
  $if N == "?"
  %b_n = memref.dim %b, %c${BATCHED + !TRANSPOSE_B} : !b
  %n_agrees = arith.cmpi eq, %b_n, %n : index
  cf.assert %n_agrees, "b and c disagree on n"
  $if BIAS != "none"
  %bias_n = memref.dim %bias, %c0 : !bias
  %bias_agrees = arith.cmpi eq, %bias_n, %n : index
  cf.assert %bias_agrees, "bias and c disagree on n"
  $end
  $end
  $if K == "?"
  %b_k = memref.dim %b, %c${BATCHED + TRANSPOSE_B} : !b
  %k_agrees = arith.cmpi eq, %b_k, %k : index
  cf.assert %k_agrees, "a and b disagree on k"
  $end

  $if BATCHED
  tile.grid (%item, %i, %j) to (%batch, %m, %n) step (1, ${BM}, ${BN}) warps ${WARPS} {
  $else
  tile.grid (%i, %j) to (%m, %n) step (${BM}, ${BN}) warps ${WARPS} {
  $end
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %zero = arith.constant dense<${ACC == "i32" ? "0" : "0.0"}> : !acc
    %sum = scf.for %p = %c0 to %k step %step iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[${BATCH_INDEX}${TRANSPOSE_A ? "%p, %i" : "%i, %p"}] to %sa : !a to !a_tile
      tile.copy %b[${BATCH_INDEX}${TRANSPOSE_B ? "%j, %p" : "%p, %j"}] to %sb : !b to !b_tile
      $let FLIP_FIRST = SWAP ? !TRANSPOSE_B : TRANSPOSE_A
      $let FLIP_SECOND = SWAP ? !TRANSPOSE_A : TRANSPOSE_B
      $let MODE = TF32 ? "tf32" : FAST_SUMS ? "tile.precision = #fast" : ""
      $let FIRST = FLIP_FIRST ? "transpose_a" + (FLIP_SECOND || MODE != "" ? ", " : "") : ""
      $let SECOND = FLIP_SECOND ? "transpose_b" + (MODE != "" ? ", " : "") : ""
      $let FLAGS = FIRST + SECOND + MODE
      $if SWAP
      %next = tile.gemm %sb, %sa, %acc {${FLAGS}} : !b_tile, !a_tile, !acc
      $else
      %next = tile.gemm %sa, %sb, %acc {${FLAGS}} : !a_tile, !b_tile, !acc
      $end
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}, tile.split = ${SPLIT}}
    $if HAS_EPILOGUE && WORK != ACC
    %widened = arith.${ACC == "i32" ? "sitofp" : "extf"} %sum : !acc to !work
    $end
    $let PLAIN = HAS_EPILOGUE && WORK != ACC ? "%widened" : "%sum"
    $if BIAS != "none"
    %vector = tile.load %bias[%j] : !bias -> tensor<${BN}x${BIAS}>
    $if BIAS != WORK
    %terms = arith.extf %vector : tensor<${BN}x${BIAS}> to tensor<${BN}x${WORK}>
    $end
    %rows = tile.broadcast ${BIAS != WORK ? "%terms" : "%vector"} dim ${SWAP} : tensor<${BN}x${WORK}> -> !work
    %biased = arith.${WORK == "i32" ? "addi" : "addf"} ${PLAIN}, %rows : !work
    $end
    $let LINEAR = BIAS != "none" ? "%biased" : PLAIN
    $if ACTIVATION != "none"
    %active = func.call @${ACTIVATION}(${LINEAR}) : (!work) -> !work
    $end
    $let RESULT = ACTIVATION != "none" ? "%active" : LINEAR
    $let FROM = HAS_EPILOGUE ? WORK : ACC
    $let TYPE = HAS_EPILOGUE ? "!work" : "!acc"
    $if OUT == FROM
    $elif FROM == "i32"
    %out = arith.${OUT == "i8" ? "trunci" : "sitofp"} ${RESULT} : ${TYPE} to !out
    $elif bits(OUT) != bits(FROM)
    %out = arith.${bits(OUT) < bits(FROM) ? "truncf" : "extf"} ${RESULT} : ${TYPE} to !out
    $else
    %wide = arith.extf %sum : !acc to tensor<${SUMS}xf32>
    %out = arith.truncf %wide : tensor<${SUMS}xf32> to !out
    $end
    $let DIMS = SWAP ? " dims [" + (BATCHED + 1) + ", " + BATCHED + "]" : ""
    tile.store ${OUT == FROM ? RESULT : "%out"}, %c[${BATCH_INDEX}%i, %j]${DIMS} : !out, !c
  }
  return
}

$let FAST = bits(OUT) <= 16 ? "fastmath<afn>" : ""
$if ACTIVATION == "relu"
func.func private @relu(%x: !work) -> !work {
  %zero = arith.constant dense<${WORK == "i32" ? "0" : "0.0"}> : !work
  %y = arith.${WORK == "i32" ? "maxsi" : "maximumf"} %x, %zero : !work
  return %y : !work
}
$elif ACTIVATION == "gelu"
// x * (1 + erf(x / sqrt(2))) / 2, in terms of x / 2. Since erf is odd, only its
// argument's magnitude matters.
func.func private @gelu(%x: !work) -> !work {
  %half = arith.constant dense<0.5> : !work
  %root_of_two = arith.constant dense<1.4142135623730951> : !work
  %halved = arith.mulf %x, %half : !work
  %magnitude = math.absf %halved : !work
  %scaled = arith.mulf %magnitude, %root_of_two : !work
  %erf = math.erf %scaled ${FAST} : !work
  %y = math.fma %magnitude, %erf, %halved : !work
  return %y : !work
}
$elif ACTIVATION == "silu"
func.func private @silu(%x: !work) -> !work {
  %one = arith.constant dense<1.0> : !work
  %negated = arith.negf %x : !work
  %exp = math.exp %negated ${FAST} : !work
  %divisor = arith.addf %exp, %one : !work
  %y = arith.divf %x, %divisor ${FAST} : !work
  return %y : !work
}
$end
