// RUN: %{on-all} %s
// RUN: tile-compile %s --emit=tile | FileCheck %s --implicit-check-not=affine.apply
// CHECK: arith.floordivsi

func.func @affine(%n: index {fuzz.value = 3},
    %y: memref<6x5xi32> {fuzz.expect = dense<[[-3, -1, 0, 1, 3], [-2, -1, 1, 2, 3], [2, 0, 1, 2, 0],
        [1, 1, 1, 1, 1], [-7, -3, 1, 3, 3], [3, 3, 3, 5, 9]]> : tensor<6x5xi32>}) attributes {fuzz.general} {
  $repeat I to 6: %c${I} = index.constant ${I}
  tile.grid (%i) to (5) step (1) {
    %x = affine.apply affine_map<(d) -> (4 * d - 7)>(%i)
    %r0 = affine.apply affine_map<(d)[s] -> (d floordiv s)>(%x)[%n]
    %r1 = affine.apply affine_map<(d) -> (d ceildiv 3)>(%x)
    %r2 = affine.apply affine_map<(d)[s] -> (d mod s)>(%x)[%n]
    %r3 = affine.apply affine_map<(d) -> (d mod 4)>(%x)
    %r4 = affine.min affine_map<(d)[s] -> (d, s)>(%x)[%n]
    %r5 = affine.max affine_map<(d)[s] -> (d, s, 0)>(%x)[%n]
$repeat I to 6
    %w${I} = index.casts %r${I} : index to i32
    memref.store %w${I}, %y[%c${I}, %i] : memref<6x5xi32>
$end
  }
  return
}

func.func @index(%x: index {fuzz.value = -7}, %y: index {fuzz.value = 3},
    %results: memref<22xi64> {fuzz.expect = dense<[-4, -10, -21, -2, -2, -3, -1, 3, -7, -7, 3, -56, -1, 1, -5, -6,
        2305843009213693951, 6148914691236517203, 6148914691236517203, 0, 1, 64]> : tensor<22xi64>})
    attributes {fuzz.general} {
  tile.grid () to () step () {
    %r0 = index.add %x, %y
    %r1 = index.sub %x, %y
    %r2 = index.mul %x, %y
    %r3 = index.divs %x, %y
    %r4 = index.ceildivs %x, %y
    %r5 = index.floordivs %x, %y
    %r6 = index.rems %x, %y
    %r7 = index.maxs %x, %y
    %r8 = index.maxu %x, %y
    %r9 = index.mins %x, %y
    %r10 = index.minu %x, %y
    %r11 = index.shl %x, %y
    %r12 = index.shrs %x, %y
    %r13 = index.and %x, %y
    %r14 = index.or %x, %y
    %r15 = index.xor %x, %y
    %r16 = index.shru %x, %y
    %r17 = index.divu %x, %y
    %r18 = index.ceildivu %x, %y
    %r19 = index.remu %x, %y
    %above = index.cmp ugt(%x, %y)
    %true = index.bool.constant true
    %both = arith.andi %above, %true : i1
    %r20 = index.castu %both : i1 to index
    %r21 = index.sizeof
$repeat I to 22
    %c${I} = index.constant ${I}
    %w${I} = index.casts %r${I} : index to i64
    memref.store %w${I}, %results[%c${I}] : memref<22xi64>
$end
  }
  return
}
