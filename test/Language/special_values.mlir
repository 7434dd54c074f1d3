// What conversions to a truth value, and overflow in fp8, must give.
// RUN: tile-fuzz %s

!reals = memref<6xf32>
!truths = memref<6xi1>
#reals = dense<[0.0, -0.0, 1.0, 0.5, -1.0, 0x7FC00000]> : tensor<6xf32>

// A cast truncates and saturates, and a copy asks whether a value is not zero.
func.func @to_truth(
    %x: !reals {fuzz.data = #reals},
    %n: memref<6xi32> {fuzz.data = dense<[0, 1, 2, -2, 256, 0]> : tensor<6xi32>},
    %unsigned: !truths {fuzz.expect = dense<[0, 0, 1, 0, 0, 0]> : tensor<6xi32>},
    %signed: !truths {fuzz.expect = dense<[0, 0, 0, 0, 1, 0]> : tensor<6xi32>},
    %copied_x: !truths {fuzz.expect = dense<[0, 0, 1, 1, 1, 1]> : tensor<6xi32>},
    %copied_n: !truths {fuzz.expect = dense<[0, 1, 1, 1, 1, 0]> : tensor<6xi32>}) {
  tile.grid () to () step () {
    %v = tile.load %x : !reals -> tensor<6xf32>
    %u = arith.fptoui %v : tensor<6xf32> to tensor<6xi1>
    %s = arith.fptosi %v : tensor<6xf32> to tensor<6xi1>
    tile.store %u, %unsigned : tensor<6xi1>, !truths
    tile.store %s, %signed : tensor<6xi1>, !truths
    tile.copy %x to %copied_x : !reals to !truths
    tile.copy %n to %copied_n : memref<6xi32> to !truths
  }
  return
}

// A finite result saturates even if no wider type could hold it. A true infinity
// stays one.
func.func @overflow(
    %x: memref<2xf8E4M3FN> {fuzz.data = dense<[8.0, 448.0]> : tensor<2xf32>},
    %exp_x: memref<2xf8E4M3FN> {fuzz.expect = 448},
    %y: memref<3xf8E5M2> {fuzz.data = dense<[-128.0, -57344.0, 0xFF800000]> : tensor<3xf32>},
    %sinh_y: memref<3xf8E5M2> {fuzz.expect = dense<[-57344.0, -57344.0, 0xFF800000]> : tensor<3xf32>}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<2xf8E4M3FN> -> tensor<2xf8E4M3FN>
    %exp = math.exp %v : tensor<2xf8E4M3FN>
    tile.store %exp, %exp_x : tensor<2xf8E4M3FN>, memref<2xf8E4M3FN>
    %w = tile.load %y : memref<3xf8E5M2> -> tensor<3xf8E5M2>
    %sinh = math.sinh %w : tensor<3xf8E5M2>
    tile.store %sinh, %sinh_y : tensor<3xf8E5M2>, memref<3xf8E5M2>
  }
  return
}

// The host converts scalars outside a grid in the same way.
func.func @on_the_host(%one: i32 {fuzz.value = 1}, %minus_one: i32 {fuzz.value = -1},
                       %bits: memref<4xi1> {fuzz.expect = dense<[1, 0, 0, 1]> : tensor<4xi32>}) {
  $repeat N to 4: %c${N} = arith.constant ${N} : index
  %x = arith.sitofp %one : i32 to f32
  %y = arith.sitofp %minus_one : i32 to f32
  %r0 = arith.fptoui %x : f32 to i1
  %r1 = arith.fptoui %y : f32 to i1
  %r2 = arith.fptosi %x : f32 to i1
  %r3 = arith.fptosi %y : f32 to i1
  tile.grid () to () step () {
    $repeat N to 4: memref.store %r${N}, %bits[%c${N}] : memref<4xi1>
  }
  return
}

// An extended true is -1, also where LLVM sees through the extension.
func.func @signed_truth(%x: memref<2xi1> {fuzz.data = dense<[0, 1]> : tensor<2xi32>},
                        %y: memref<2xbf16> {fuzz.expect = dense<[0, -1]> : tensor<2xi32>},
                        %same: memref<2xi1>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<2xi1> -> tensor<2xi1>
    %wide = arith.extsi %v : tensor<2xi1> to tensor<2xi16>
    %real = arith.sitofp %wide : tensor<2xi16> to tensor<2xbf16>
    tile.store %real, %y : tensor<2xbf16>, memref<2xbf16>
    %old = tile.load %same : memref<2xi1> -> tensor<2xi1>
    %new = arith.xori %old, %v : tensor<2xi1>
    tile.store %new, %same : tensor<2xi1>, memref<2xi1>
  }
  return
}
