// C = A * B^T. PAD elements of NaN follow each row of A and B.
$param M = 64
$param N = 64
$param K = 64
$param TM = 64
$param TN = 64
$param TK = 32
$param T = f16
$param ACC = f32
$param WARPS = 4
$param STAGES = 1
$param PAD = 0
// 0: static sizes. 1: run-time sizes. 2: and compiled without the arguments.
$param DYNAMIC = 0
// With ones for A and B, every result must be K.
$param ONES = 0

$if DYNAMIC
!a = memref<?x?x${T}, strided<[?, 1]>>
!b = !a
!c = memref<?x?x${ACC}>
$else
!a = memref<${M}x${K}x${T}, strided<[${K + PAD}, 1]>>
!b = memref<${N}x${K}x${T}, strided<[${K + PAD}, 1]>>
!c = memref<${M}x${N}x${ACC}>
$end
!a_tile = memref<${TM}x${TK}x${T}, #tile.shared>
!b_tile = memref<${TN}x${TK}x${T}, #tile.shared>
!acc = tensor<${TM}x${TN}x${ACC}>

func.func @gemm(
$if ONES
    %a: !a {fuzz.shape = [${M}, ${K}], fuzz.strides = [${K + PAD}, 1], fuzz.data = 1},
    %b: !b {fuzz.shape = [${N}, ${K}], fuzz.strides = [${K + PAD}, 1], fuzz.data = 1},
    %c: !c {fuzz.shape = [${M}, ${N}], fuzz.expect = ${K}})
$else
    %a: !a {fuzz.shape = [${M}, ${K}], fuzz.strides = [${K + PAD}, 1]},
    %b: !b {fuzz.shape = [${N}, ${K}], fuzz.strides = [${K + PAD}, 1]},
    %c: !c {fuzz.shape = [${M}, ${N}]})
$end
$if DYNAMIC == 2
    attributes {fuzz.general}
$end
{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %step = arith.constant ${TK} : index
  %m = memref.dim %c, %c0 : !c
  %n = memref.dim %c, %c1 : !c
  %k = memref.dim %a, %c1 : !a
  tile.grid (%i, %j) to (%m, %n) step (${TM}, ${TN}) warps ${WARPS} {
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %step iter_args(%acc = %zero) -> !acc {
      tile.copy %a[%i, %p] to %sa : !a to !a_tile
      tile.copy %b[%j, %p] to %sb : !b to !b_tile
      %next = tile.gemm %sa, %sb, %acc {transpose_b} : !a_tile, !b_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}}
    tile.store %sum, %c[%i, %j] : !acc, !c
  }
  return
}
