// c = a * b, in a pipelined loop whose accumulator may be pinned.
$param M = 256
$param N = 128
$param K = 136
$param TM = 128
$param TN = 128
$param TK = 64
$param T = f16
$param ACC = f32
$param TRANSPOSE_B = 1
$param WARPS = 4
$param STAGES = 2
$param PIN = none
$param ACCUMULATES = 0  // Starts from c, rather than from zero.
$param KEPT = 0  // Stores only this many of a tile's columns.

!a = memref<${M}x${K}x${T}>
!b = memref<${TRANSPOSE_B ? N + "x" + K : K + "x" + N}x${T}>
!c = memref<${M}x${N}x${ACC}>
!a_tile = memref<${TM}x${TK}x${T}, #tile.shared>
!b_tile = memref<${TRANSPOSE_B ? TN + "x" + TK : TK + "x" + TN}x${T}, #tile.shared>
!acc = memref<${TM}x${TN}x${ACC}, #tile.tmem>
!sum = tensor<${TM}x${TN}x${ACC}>
!kept = tensor<${TM}x${KEPT ? KEPT : TN}x${ACC}>

func.func @gemm(%a: !a, %b: !b, %c: !c) {
  %c0 = arith.constant 0 : index
  %k = arith.constant ${K} : index
  %step = arith.constant ${TK} : index
  tile.grid (%i, %j) to (${M}, ${N}) step (${TM}, ${TN}) warps ${WARPS} {
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %acc = tile.alloc ${PIN == "none" ? "" : "datapath " + PIN} : !acc
    $if ACCUMULATES
    %first = tile.load %c[%i, %j] : !c -> !sum
    $else
    %first = arith.constant dense<${ACC == "i32" ? "0" : "0.0"}> : !sum
    $end
    tile.store %first, %acc : !sum, !acc
    scf.for %p = %c0 to %k step %step {
      tile.copy %a[%i, %p] to %sa via tma : !a to !a_tile
      tile.copy %b[${TRANSPOSE_B ? "%j, %p" : "%p, %j"}] to %sb via tma : !b to !b_tile
      $let FLAGS = (TRANSPOSE_B ? "transpose_b" + (T == "f32" ? ", " : "") : "") + (T == "f32" ? "tf32" : "")
      %done = tile.gemm_async %sa, %sb, %acc {${FLAGS}} : !a_tile, !b_tile, !acc
      tile.wait %done : !tile.token
    } {tile.stages = ${STAGES}}
    %sum = tile.load %acc[%c0, %c0] : !acc -> !kept
    tile.store %sum, %c[%i, %j] : !kept, !c
  }
  return
}
