// DEFINE: %{opt} = tile-opt %s --tile-check-program --tile-normalize \
// DEFINE:   --tile-pack-nibbles --tile-fold-exponents
// DEFINE: %{run} = tile-run %s --device=sim --check --arch=sm_80

// RUN: %{opt} | FileCheck %s
// CHECK: %[[PRODUCTS:.*]] = tile.gemm
// CHECK: %[[SEEN:.*]] = arith.select %{{.*}}, %[[PRODUCTS]]
// CHECK: tile.reduce <maxnumf> %[[SEEN]]
// CHECK: %[[EXPONENTS:.*]] = math.fma %[[SEEN]]
// CHECK: math.exp2 %[[EXPONENTS]]

// A negative factor would turn the maximum into a minimum.
// RUN: %{opt} -DSCALE=-0.5 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: %[[SCORES:.*]] = arith.mulf
// NEGATIVE: %[[SEEN:.*]] = arith.select %{{.*}}, %[[SCORES]]
// NEGATIVE: math.fma %[[SEEN]]

// RUN: %{opt} -DFLAGS=afn | FileCheck %s --check-prefix=EXACT
// EXACT-NOT: math.exp2

// The first row sees nothing. Huge scores and finite masks do not overflow.
// RUN: %{run}
// RUN: %{run} -DSCALE=-0.5
// RUN: %{run} -DSCALE=3.0e12
// RUN: %{run} -DSCALE=1.0e30
// RUN: %{run} -DHIDDEN=-1.0e30
// RUN: %{run} -DHIDDEN=0xFF7FFFFF

$param SCALE = "0.125"
$param HIDDEN = "0xFF800000"
$param FLAGS = "afn, contract"
!operand = tensor<32x16xf16>
!scores = tensor<32x32xf32>
!row = tensor<32xf32>

func.func @softmax(%q: memref<32x16xf16>, %k: memref<32x16xf16>,
                   %p: memref<32x32xf16>) {
  tile.grid () to () step () {
    %queries = tile.load %q : memref<32x16xf16> -> !operand
    %keys = tile.load %k : memref<32x16xf16> -> !operand
    %zeros = arith.constant dense<0.0> : !scores
    %products = tile.gemm %queries, %keys, %zeros {transpose_b}
      : !operand, !operand, !scores
    %scale = arith.constant dense<${SCALE}> : !scores
    %scaled = arith.mulf %products, %scale : !scores
    %i = tile.iota dim 0 : tensor<32x32xi32>
    %j = tile.iota dim 1 : tensor<32x32xi32>
    %is_seen = arith.cmpi slt, %j, %i : tensor<32x32xi32>
    %hidden = arith.constant dense<${HIDDEN}> : !scores
    %scores = arith.select %is_seen, %scaled, %hidden : tensor<32x32xi1>, !scores
    %largest = tile.reduce <maxnumf> %scores dim 1 : !scores -> !row
    %floor = arith.constant dense<0xFF7FFFFF> : !row
    %top = arith.maxnumf %largest, %floor : !row
    %tops = tile.broadcast %top dim 1 : !row -> !scores
    %centered = arith.subf %scores, %tops : !scores
    %weights = math.exp %centered fastmath<${FLAGS}> : !scores
    %total = tile.reduce <add> %weights dim 1 : !scores -> !row
    %tiny = arith.constant dense<1.0e-30> : !row
    %divisor = arith.maxnumf %total, %tiny : !row
    %divisors = tile.broadcast %divisor dim 1 : !row -> !scores
    %shares = arith.divf %weights, %divisors : !scores
    %narrow = arith.truncf %shares : !scores to tensor<32x32xf16>
    tile.store %narrow, %p : tensor<32x32xf16>, memref<32x32xf16>
  }
  return
}
