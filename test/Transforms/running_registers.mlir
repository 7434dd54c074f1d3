// A product's C is needed while it runs, or its next A or C is loaded meanwhile.
// Registers must then be copied, but never those of a running product.

// RUN: tile-fuzz %s --arch=sm_90,sm_100
// RUN: tile-fuzz %s --arch=sm_90 -DBRANCH=1

$param BRANCH = 0
!x = memref<256x64xf16>
!y = memref<256x64xf32>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>
!half = tensor<64x64xf16>
!tall = memref<128x64xf16, #tile.shared>
!sums = tensor<128x64xf32>

func.func @fresh(%x: !x {tile.align = 16}, %bias: !y {tile.align = 16}, %y: !y {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %last = scf.for %i = %c0 to %c256 step %c64 iter_args(%previous = %zero) -> (!acc) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      $if BRANCH
      %is_first = arith.cmpi eq, %i, %c0 : index
      %c = scf.if %is_first -> !acc {
        scf.yield %zero : !acc
      } else {
        %loaded = tile.load %bias[%i, %c0] : !y -> !acc
        scf.yield %loaded : !acc
      }
      $else
      %c = tile.load %bias[%i, %c0] : !y -> !acc
      $end
      %both = arith.addf %previous, %c : !acc
      tile.store %both, %y[%i, %c0] : !acc, !y
      %next = tile.gemm %s, %s, %c : !buffer, !buffer, !acc
      scf.yield %next : !acc
    }
    tile.store %last, %y[%c0, %c0] : !acc, !y
  }
  return
}

func.func @read_meanwhile(%x: !x {tile.align = 16}, %y: !y {tile.align = 16},
                          %n: index {fuzz.value = 200}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %three = arith.constant dense<3> : tensor<64x64xi32>
    %one = arith.constant dense<1.0> : !acc
    %sum:2 = scf.for %i = %c0 to %n step %c64 iter_args(%old = %one, %count = %one) -> (!acc, !acc) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      %first = tile.gemm %s, %s, %old : !buffer, !buffer, !acc
      %whole = arith.fptosi %old : !acc to tensor<64x64xi32>
      %low = arith.andi %whole, %three : tensor<64x64xi32>
      %a = arith.sitofp %low : tensor<64x64xi32> to tensor<64x64xf16>
      %second = tile.gemm %a, %s, %first {transpose_b} : tensor<64x64xf16>, !buffer, !acc
      %more = arith.addf %count, %one : !acc
      scf.yield %second, %more : !acc, !acc
    }
    tile.store %sum#0, %y[%c0, %c0] : !acc, !y
    tile.store %sum#1, %y[%c64, %c0] : !acc, !y
  }
  return
}

func.func @carried_operand(%x: !x {tile.align = 16}, %y: !y {tile.align = 16},
                           %n: index {fuzz.value = 200}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %first = tile.load %x[%c0, %c0] : !x -> tensor<64x64xf16>
    %sum:2 = scf.for %i = %c0 to %n step %c64 iter_args(%old = %zero, %a = %first) -> (!acc, tensor<64x64xf16>) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      %new = tile.gemm %a, %s, %old : tensor<64x64xf16>, !buffer, !acc
      %ahead = arith.addi %i, %c64 : index
      %next = tile.load %x[%ahead, %c0] : !x -> tensor<64x64xf16>
      scf.yield %new, %next : !acc, tensor<64x64xf16>
    }
    tile.store %sum#0, %y[%c0, %c0] : !acc, !y
  }
  return
}

func.func @stored_meanwhile(%x: !x {tile.align = 16}, %y: memref<128x256xf32> {tile.align = 16},
                            %n: index {fuzz.value = 200}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    %a = tile.alloc : !tall
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !sums
    tile.copy %x[%c0, %c0] to %a : !x to !tall
    %sum = scf.for %i = %c0 to %n step %c64 iter_args(%old = %zero) -> (!sums) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      %first = tile.gemm %a, %s, %old : !tall, !buffer, !sums
      tile.store %first, %y[%c0, %i] : !sums, memref<128x256xf32>
      %second = tile.gemm %a, %s, %first {transpose_b} : !tall, !buffer, !sums
      scf.yield %second : !sums
    }
  }
  return
}

func.func @delayed_link(%x: !x {tile.align = 16}, %y: !y {tile.align = 16},
                        %n: index {fuzz.value = 200}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    %a = tile.alloc : !tall
    %b = tile.alloc : !buffer
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !sums
    tile.copy %x[%c0, %c0] to %a : !x to !tall
    tile.copy %x[%c64, %c0] to %b : !x to !buffer
    %sum = scf.for %i = %c0 to %n step %c64 iter_args(%old = %zero) -> (!sums) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      %first = tile.gemm %a, %s, %old : !tall, !buffer, !sums
      %second = tile.gemm %a, %b, %first {tile.delay = 1} : !tall, !buffer, !sums
      scf.yield %second : !sums
    }
    tile.store %sum, %y[%c0, %c0] : !sums, !y
  }
  return
}

func.func @operand_of_while(%x: !x {tile.align = 16}, %y: !y {tile.align = 16},
                            %n: index {fuzz.value = 200}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %one = arith.constant dense<1.0> : !half
    %sum:3 = scf.while (%old = %zero, %a = %one, %i = %c0) : (!acc, !half, index) -> (!acc, !half, index) {
      %goes_on = arith.cmpi slt, %i, %n : index
      scf.condition(%goes_on) %old, %a, %i : !acc, !half, index
    } do {
    ^bb0(%old: !acc, %a: !half, %i: index):
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      %new = tile.gemm %a, %s, %old : !half, !buffer, !acc
      %next = tile.load %s : !buffer -> !half
      %ahead = arith.addi %i, %c64 : index
      scf.yield %new, %next, %ahead : !acc, !half, index
    }
    tile.store %sum#0, %y[%c0, %c0] : !acc, !y
  }
  return
}
