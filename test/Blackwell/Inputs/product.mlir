// c += a * b, through a buffer of tensor memory.
$param M = 128
$param N = 64
$param K = 64
$param A = f16
$param B = f16
$param ACC = f32
$param TRANSPOSE_A = 0
$param TRANSPOSE_B = 1
$param WARPS = 4
$param PIN = none
$param A_SPACE = shared
$param A_PIN = none

$let A_SHAPE = (TRANSPOSE_A ? K + "x" + M : M + "x" + K) + "x" + A
$let B_SHAPE = (TRANSPOSE_B ? N + "x" + K : K + "x" + N) + "x" + B
!a = memref<${A_SHAPE}>
!b = memref<${B_SHAPE}>
!c = memref<${M}x${N}x${ACC}>
!a_tile = memref<${A_SHAPE}, #tile.${A_SPACE}>
!b_tile = memref<${B_SHAPE}, #tile.shared>
!acc = memref<${M}x${N}x${ACC}, #tile.tmem>

func.func @product(%a: !a, %b: !b, %c: !c) {
  tile.grid () to () step () warps ${WARPS} {
    %sa = tile.alloc ${A_PIN == "none" ? "" : "datapath " + A_PIN} : !a_tile
    %sb = tile.alloc : !b_tile
    %acc = tile.alloc ${PIN == "none" ? "" : "datapath " + PIN} : !acc
    tile.copy %a to %sa : !a to !a_tile
    tile.copy %b to %sb : !b to !b_tile
    tile.copy %c to %acc : !c to !acc
    $let FLAGS = (TRANSPOSE_A ? "transpose_a" + (TRANSPOSE_B ? ", " : "") : "") + (TRANSPOSE_B ? "transpose_b" : "")
    $let TF32 = A == "f32" ? (FLAGS == "" ? "tf32" : ", tf32") : ""
    %done = tile.gemm_async %sa, %sb, %acc {${FLAGS}${TF32}} : !a_tile, !b_tile, !acc
    tile.wait %done : !tile.token
    tile.copy %acc to %c : !acc to !c
  }
  return
}
