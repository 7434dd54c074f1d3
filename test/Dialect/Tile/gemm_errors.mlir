// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @global_operand(
    %a: memref<4x4xf32>,
    %b: tensor<4x4xf32>,
    %c: tensor<4x4xf32>) {
  // expected-error @below {{must be tensor or shared memref}}
  %0 = tile.gemm %a, %b, %c
    : memref<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @vector_operand(
    %a: tensor<4xf32>,
    %b: tensor<4x4xf32>,
    %c: tensor<4x4xf32>) {
  // expected-error @below {{multiplies matrices of static, positive sizes}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4xf32>, tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @dynamic_operand(
    %a: tensor<4x4xf32>,
    %b: memref<?x4xf32, #tile.shared>,
    %c: tensor<4x4xf32>) {
  // expected-error @below {{multiplies matrices of static, positive sizes}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x4xf32>, memref<?x4xf32, #tile.shared>, tensor<4x4xf32>
  return
}

// -----

func.func @empty_sum(
    %a: tensor<4x0xf32>,
    %b: tensor<0x4xf32>,
    %c: tensor<4x4xf32>) {
  // expected-error @below {{multiplies matrices of static, positive sizes}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x0xf32>, tensor<0x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @k_differs(
    %a: tensor<3x7xf32>,
    %b: tensor<7x5xf32>,
    %c: tensor<3x5xf32>) {
  // expected-error @below {{operands disagree on K: a is 3x7 and b is 5x7}}
  %0 = tile.gemm %a, %b, %c {transpose_b}
    : tensor<3x7xf32>, tensor<7x5xf32>, tensor<3x5xf32>
  return
}

// -----

func.func @accumulator_differs(
    %a: tensor<3x7xf32>,
    %b: tensor<7x5xf32>,
    %c: tensor<5x3xf32>) {
  // expected-error @below {{the product is 3x5, but the accumulator is 5x3}}
  %0 = tile.gemm %a, %b, %c
    : tensor<3x7xf32>, tensor<7x5xf32>, tensor<5x3xf32>
  return
}

// -----

func.func @async_accumulator_differs(
    %a: tensor<3x7xf32>,
    %b: tensor<7x5xf32>,
    %c: tensor<5x3xf32>) {
  // expected-error @below {{the product is 3x5, but the accumulator is 5x3}}
  %0 = tile.gemm_async %a, %b, %c
    : tensor<3x7xf32>, tensor<7x5xf32>, tensor<5x3xf32>
  return
}

// -----

func.func @floats_into_integers(
    %a: tensor<4x4xf16>,
    %b: tensor<4x4xf16>,
    %c: tensor<4x4xi32>) {
  // expected-error @below {{cannot accumulate products of 'f16' and 'f16' in 'i32'}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x4xf16>, tensor<4x4xf16>, tensor<4x4xi32>
  return
}

// -----

func.func @narrow_accumulator(
    %a: tensor<4x4xi8>,
    %b: tensor<4x4xi32>,
    %c: tensor<4x4xi16>) {
  // expected-error @below {{cannot accumulate products of 'i8' and 'i32' in 'i16'}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x4xi8>, tensor<4x4xi32>, tensor<4x4xi16>
  return
}

// -----

func.func @fp8_accumulator(
    %a: tensor<4x4xf8E5M2>,
    %b: tensor<4x4xf8E5M2>,
    %c: tensor<4x4xf8E5M2>) {
  // expected-error @below {{cannot accumulate products of 'f8E5M2' and 'f8E5M2' in 'f8E5M2'}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x4xf8E5M2>, tensor<4x4xf8E5M2>, tensor<4x4xf8E5M2>
  return
}

// -----

func.func @booleans(
    %a: tensor<4x4xi1>,
    %b: tensor<4x4xi1>,
    %c: tensor<4x4xi32>) {
  // expected-error @below {{cannot accumulate products of 'i1' and 'i1' in 'i32'}}
  %0 = tile.gemm %a, %b, %c
    : tensor<4x4xi1>, tensor<4x4xi1>, tensor<4x4xi32>
  return
}

// -----

func.func @tf32_of_halves(
    %a: tensor<4x4xf16>,
    %b: tensor<4x4xf32>,
    %c: tensor<4x4xf32>) {
  // expected-error @below {{'tf32' needs f32 operands, not 'f16' and 'f32'}}
  %0 = tile.gemm %a, %b, %c {tf32}
    : tensor<4x4xf16>, tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @mask_of_the_result(%a: tensor<4x8xf32>, %b: tensor<8x4xf32>,
                              %c: tensor<4x4xf32>, %mask: tensor<4x4xi1>) {
  // expected-error @below {{needs a mask with the shape of a, 4x8, not 'tensor<4x4xi1>'}}
  %0 = tile.gemm %a, %b, %c mask %mask
    : tensor<4x8xf32>, tensor<8x4xf32>, tensor<4x4xf32>, tensor<4x4xi1>
  return
}

// -----

func.func @unknown_precision(%a: tensor<4x4xf32>) {
  // expected-error @below {{'tile.precision' must be "fast"}}
  %0 = tile.gemm %a, %a, %a {tile.precision = "quick"}
    : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>
  return
}

// -----

func.func @precision_of_a_sum(%a: tensor<4x4xf32>) {
  // expected-error @below {{'tile.precision' belongs on a product}}
  %0 = arith.addf %a, %a {tile.precision = "fast"} : tensor<4x4xf32>
  return
}

// -----

func.func @batch_sizes(%a: tensor<2x4x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @below {{needs operands with the accumulator's batch sizes, [2]}}
  %0 = tile.gemm %a, %b, %a : tensor<2x4x4xf32>, tensor<4x4xf32>, tensor<2x4x4xf32>
  return
}

// -----

func.func @batch_in_tensor_memory(%a: tensor<2x64x64xf32>, %c: memref<2x64x64xf32, #tile.tmem>) {
  // expected-error @below {{cannot take a batch in tensor memory}}
  %0 = tile.gemm_async %a, %a, %c : tensor<2x64x64xf32>, tensor<2x64x64xf32>, memref<2x64x64xf32, #tile.tmem>
  return
}
