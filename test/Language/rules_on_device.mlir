// A rule that only the device can see broken has a result, which the reference shares.
// RUN: %{on-all} %s

!four = tensor<4xi32>
!numbers = memref<4xi32>

func.func @scalars_outside(%x: !numbers {fuzz.data = 1, fuzz.expect = 1},
    %at: index {fuzz.value = -100}, %y: memref<i32> {fuzz.data = 9, fuzz.expect = 0}) {
  tile.grid () to () step () {
    %v = memref.load %x[%at] : !numbers
    memref.store %v, %y[] : memref<i32>
    memref.store %v, %x[%at] : !numbers
  }
  return
}

// A loop whose step is not positive makes no trip.
func.func @steps(%steps: !numbers {fuzz.data = dense<[-8, 0, 3, 100]> : !four},
                 %y: !numbers {fuzz.expect = dense<[0, 0, 4, 1]> : !four}) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c10 = arith.constant 10 : i32
  tile.grid (%i) to (4) step (1) {
    %step = memref.load %steps[%i] : !numbers
    %trips = scf.for %j = %c0 to %c10 step %step iter_args(%n = %c0) -> i32 : i32 {
      %more = arith.addi %n, %c1 : i32
      scf.yield %more : i32
    }
    memref.store %trips, %y[%i] : !numbers
  }
  return
}

// The third step would wrap, and land below the bound again.
func.func @step_past_the_end(%y: memref<i32> {fuzz.expect = 2},
    %to: index {fuzz.value = 9223372036854775807}, %step: index {fuzz.value = 4611686018427387904}) {
  %from = arith.constant 0 : index
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  tile.grid () to () step () {
    %trips = scf.for %j = %from to %to step %step iter_args(%n = %c0) -> i32 {
      %more = arith.addi %n, %c1 : i32
      scf.yield %more : i32
    }
    memref.store %trips, %y[] : memref<i32>
  }
  return
}

// A divisor of zero counts as one, and the least integer's quotient by -1 wraps.
func.func @divisions(%x: !numbers {fuzz.data = dense<[7, -7, -2147483648, 7]> : !four},
    %by: !numbers {fuzz.data = dense<[0, 0, -1, 2]> : !four},
    %quotients: !numbers {fuzz.expect = dense<[7, -7, -2147483648, 3]> : !four},
    %rests: !numbers {fuzz.expect = dense<[0, 0, 0, 1]> : !four}) {
  tile.grid () to () step () {
    %a = tile.load %x : !numbers -> !four
    %b = tile.load %by : !numbers -> !four
    %q = arith.floordivsi %a, %b : !four
    %r = arith.remsi %a, %b : !four
    tile.store %q, %quotients : !four, !numbers
    tile.store %r, %rests : !four, !numbers
  }
  return
}

// In a loop, a reciprocal stands in for the divisor.
func.func @reciprocal_of_zero(%by: memref<i32> {fuzz.data = 0},
    %y: !numbers {fuzz.expect = dense<[0, 1, 2, 3]> : !four}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  tile.grid () to () step () {
    %b = memref.load %by[] : memref<i32>
    scf.for %i = %c0 to %c4 step %c1 {
      %a = arith.index_cast %i : index to i32
      %q = arith.divui %a, %b : i32
      %r = arith.remui %a, %b : i32
      %sum = arith.addi %q, %r : i32
      memref.store %sum, %y[%i] : !numbers
    }
  }
  return
}

// The host knows the divisor, but the program takes care of zero itself.
func.func @discarded(%by: i32 {fuzz.value = 0}, %y: memref<i32> {fuzz.expect = 5}) {
  %c0 = arith.constant 0 : i32
  %c5 = arith.constant 5 : i32
  tile.grid () to () step () {
    %q = arith.divsi %c5, %by : i32
    %is_zero = arith.cmpi eq, %by, %c0 : i32
    %safe = arith.select %is_zero, %c5, %q : i32
    memref.store %safe, %y[] : memref<i32>
  }
  return
}

func.func @shifts(%by: !numbers {fuzz.data = dense<[1, 32, 33, -1]> : !four},
    %left: !numbers {fuzz.expect = dense<[-16, 0, 0, 0]> : !four},
    %signed: !numbers {fuzz.expect = dense<[-4, -1, -1, -1]> : !four},
    %unsigned: !numbers {fuzz.expect = dense<[2147483644, 0, 0, 0]> : !four}) {
  tile.grid () to () step () {
    %x = arith.constant dense<-8> : !four
    %n = tile.load %by : !numbers -> !four
    %l = arith.shli %x, %n : !four
    %s = arith.shrsi %x, %n : !four
    %u = arith.shrui %x, %n : !four
    tile.store %l, %left : !four, !numbers
    tile.store %s, %signed : !four, !numbers
    tile.store %u, %unsigned : !four, !numbers
  }
  return
}

// All 64 bits of a count matter.
!wide = tensor<4xi64>
func.func @wide_shifts(%by: memref<4xi64> {fuzz.data = dense<[63, 64, 4294967297, -4294967295]> : !wide},
    %left: memref<4xi64> {fuzz.expect = dense<[-9223372036854775808, 0, 0, 0]> : !wide},
    %signed: memref<4xi64> {fuzz.expect = -1},
    %unsigned: memref<4xi64> {fuzz.expect = dense<[1, 0, 0, 0]> : !wide}) {
  tile.grid () to () step () {
    %x = arith.constant dense<-7> : !wide
    %n = tile.load %by : memref<4xi64> -> !wide
    %l = arith.shli %x, %n : !wide
    %s = arith.shrsi %x, %n : !wide
    %u = arith.shrui %x, %n : !wide
    tile.store %l, %left : !wide, memref<4xi64>
    tile.store %s, %signed : !wide, memref<4xi64>
    tile.store %u, %unsigned : !wide, memref<4xi64>
  }
  return
}

// So they do where the program tests the count itself.
func.func @guarded_shift(%by: memref<i64> {fuzz.data = 4294967297}, %y: memref<i64> {fuzz.data = 5, fuzz.expect = 0}) {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  tile.grid () to () step () {
    %n = memref.load %by[] : memref<i64>
    %x = memref.load %y[] : memref<i64>
    %shifted = arith.shli %x, %n : i64
    %is_short = arith.cmpi ult, %n, %c64 : i64
    %safe = arith.select %is_short, %shifted, %c0 : i64
    memref.store %safe, %y[] : memref<i64>
  }
  return
}

// A view with a negative size, or a divisor that is not positive, holds nothing.
!view = memref<?xi32, #tile.view>
func.func @views(%x: memref<2xi32> {fuzz.data = 5},
    %sizes: !numbers {fuzz.data = dense<[4, 4, -4, 4]> : !four},
    %divisors: !numbers {fuzz.data = dense<[0, -2, 2, 2]> : !four},
    %y: !numbers {fuzz.expect = dense<[0, 0, 0, 20]> : !four}) {
  tile.grid (%i) to (4) step (1) {
    %s = memref.load %sizes[%i] : !numbers
    %d = memref.load %divisors[%i] : !numbers
    %size = arith.index_cast %s : i32 to index
    %by = arith.index_cast %d : i32 to index
    %v = tile.view %x sizes (%size) map affine_map<(p)[C] -> (p mod C)>[%by] : memref<2xi32> -> !view
    %t = tile.load %v : !view -> !four
    %sum = tile.reduce <add> %t dim 0 : !four -> tensor<i32>
    tile.store %sum, %y[%i] : tensor<i32>, !numbers
  }
  return
}

// So does a subview that does not fit, whatever its type and wherever it goes.
!pair = memref<2xi32, strided<[1], offset: ?>>
!some = memref<?xi32, strided<[1], offset: ?>>
!one = memref<i32, strided<[], offset: ?>>
func.func @subviews(%x: !numbers {fuzz.data = 5},
    %starts: !numbers {fuzz.data = dense<[-1, 2, 3, 1000]> : !four},
    %fixed: !numbers {fuzz.expect = dense<[0, 10, 0, 0]> : !four},
    %open: !numbers {fuzz.expect = dense<[0, 10, 0, 0]> : !four},
    %carried: !numbers {fuzz.expect = dense<[10, 20, 10, 10]> : !four},
    %single: !numbers {fuzz.expect = dense<[0, 5, 5, 0]> : !four},
    %cast: !numbers {fuzz.expect = dense<[0, 10, 0, 0]> : !four}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  tile.grid (%i) to (4) step (1) {
    %s = memref.load %starts[%i] : !numbers
    %at = arith.index_cast %s : i32 to index
    %pair = memref.subview %x[%at] [2] [1] : !numbers to !pair
    %a = func.call @sum(%pair) : (!pair) -> i32
    memref.store %a, %fixed[%i] : !numbers

    %some = memref.subview %x[%at] [%at] [1] : !numbers to !some
    %t = tile.load %some : !some -> !four
    %b = tile.reduce <add> %t dim 0 : !four -> tensor<i32>
    tile.store %b, %open[%i] : tensor<i32>, !numbers

    %first = memref.subview %x[%c0] [2] [1] : !numbers to !pair
    %c:2 = scf.for %j = %c0 to %c2 step %c1 iter_args(%part = %first, %total = %zero) -> (!pair, i32) {
      %term = func.call @sum(%part) : (!pair) -> i32
      %more = arith.addi %total, %term : i32
      scf.yield %pair, %more : !pair, i32
    }
    memref.store %c#1, %carried[%i] : !numbers

    %one = memref.subview %x[%at] [1] [1] : !numbers to !one
    %d = memref.load %one[] : !one
    memref.store %d, %single[%i] : !numbers

    %left = arith.subi %c4, %at : index
    %rest = memref.subview %x[%at] [%left] [1] : !numbers to !some
    %promised = memref.cast %rest : !some to !pair
    %e = func.call @sum(%promised) : (!pair) -> i32
    memref.store %e, %cast[%i] : !numbers
  }
  return
}

func.func private @sum(%pair: !pair) -> i32 {
  %t = tile.load %pair : !pair -> tensor<2xi32>
  %sum = tile.reduce <add> %t dim 0 : tensor<2xi32> -> tensor<i32>
  %scalar = tensor.extract %sum[] : tensor<i32>
  return %scalar : i32
}

// A row past the last one takes no writes.
!row = memref<2xi32, strided<[1], offset: ?>>
func.func @rows_of_a_grid(%y: memref<?x2xi32> {fuzz.shape = [3, 2], fuzz.expect = 7}) {
  tile.grid (%i) to (5) step (1) {
    %row = memref.subview %y[%i, 0] [1, 2] [1, 1] : memref<?x2xi32> to !row
    %v = arith.constant dense<7> : tensor<2xi32>
    tile.store %v, %row : tensor<2xi32>, !row
  }
  return
}

// In a buffer, it moves to the start.
!buffer = memref<4xi32, #tile.shared>
!part = memref<2xi32, strided<[1], offset: ?>, #tile.shared>
func.func @in_a_buffer(%x: !numbers {fuzz.data = dense<[1, 2, 4, 8]> : !four},
    %starts: !numbers {fuzz.data = dense<[-1, 2, 3, 100000]> : !four},
    %y: !numbers {fuzz.expect = dense<[3, 12, 3, 3]> : !four}) {
  tile.grid (%i) to (4) step (1) {
    %buffer = tile.alloc : !buffer
    tile.copy %x to %buffer : !numbers to !buffer
    %s = memref.load %starts[%i] : !numbers
    %at = arith.index_cast %s : i32 to index
    %part = memref.subview %buffer[%at] [2] [1] : !buffer to !part
    %t = tile.load %part : !part -> tensor<2xi32>
    %sum = tile.reduce <add> %t dim 0 : tensor<2xi32> -> tensor<i32>
    tile.store %sum, %y[%i] : tensor<i32>, !numbers
  }
  return
}

// Indexed accesses, views and nested subviews of one that does not fit reach nothing either.
!grid = memref<4x4xi32>
!half = memref<2x4xi32, strided<[4, 1], offset: ?>>
!corner = memref<2x2xi32, strided<[4, 1], offset: ?>>
func.func @uses_of_a_misfit(%x: !grid {fuzz.data = 1, fuzz.expect = 1},
    %start: memref<i32> {fuzz.data = 3}, %y: memref<3x2x2xi32> {fuzz.expect = 0}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  tile.grid () to () step () {
    %s = memref.load %start[] : memref<i32>
    %at = arith.index_cast %s : i32 to index
    %half = memref.subview %x[%at, 0] [2, 4] [1, 1] : !grid to !half
    %rows = tile.iota dim 0 : tensor<2xi32>
    %got = tile.gather %half rows %rows : !half, tensor<2xi32> -> tensor<2x2xi32>
    tile.store %got, %y[%c0, %c0, %c0] : tensor<2x2xi32>, memref<3x2x2xi32>
    %nine = arith.constant dense<9> : tensor<2x2xi32>
    tile.scatter %nine, %half rows %rows : tensor<2x2xi32>, !half, tensor<2xi32>
    tile.atomic <add> %nine, %half : tensor<2x2xi32>, !half

    %corner = memref.subview %half[0, 1] [2, 2] [1, 1] : !half to !corner
    %is_late = arith.cmpi sgt, %at, %c0 : index
    %first = memref.subview %x[%c0, %c0] [2, 2] [1, 1] : !grid to !corner
    %chosen = scf.if %is_late -> !corner { scf.yield %corner : !corner } else { scf.yield %first : !corner }
    tile.copy %chosen to %y[%c1, %c0, %c0] : !corner to memref<3x2x2xi32>

    %flipped = tile.view %corner map affine_map<(i, j) -> (j, i)> : !corner -> memref<2x2xi32, #tile.view>
    tile.copy %flipped to %y[%c2, %c0, %c0] : memref<2x2xi32, #tile.view> to memref<3x2x2xi32>
  }
  return
}

// A cast may be untrue about a stride.
!spaced = memref<2xi32, strided<[?]>>
func.func @untrue_stride(%x: !numbers {fuzz.data = 5}, %steps: memref<2xi32> {fuzz.data = dense<[1, 2]> : tensor<2xi32>},
    %y: memref<2x2xi32> {fuzz.expect = dense<[[5, 5], [0, 0]]> : tensor<2x2xi32>}) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (2) step (1) {
    %s = memref.load %steps[%i] : memref<2xi32>
    %step = arith.index_cast %s : i32 to index
    %spaced = memref.subview %x[0] [2] [%step] : !numbers to !spaced
    %dense = memref.cast %spaced : !spaced to memref<2xi32>
    tile.copy %dense to %y[%i, %c0] : memref<2xi32> to memref<2x2xi32>
  }
  return
}

// A pipelined, split sum makes no trip either.
!operand = memref<64x64xf16, #tile.shared>
!sums = tensor<64x64xf32>
func.func @split_sum(%a: memref<64x256xf16> {fuzz.data = 1}, %step: memref<i32> {fuzz.data = -64},
                     %y: memref<64x64xf32> {fuzz.expect = 0}) {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  tile.grid () to () step () {
    %s = memref.load %step[] : memref<i32>
    %by = arith.index_cast %s : i32 to index
    %buffer = tile.alloc : !operand
    %zero = arith.constant dense<0.0> : !sums
    %sum = scf.for %p = %c0 to %c256 step %by iter_args(%acc = %zero) -> !sums {
      tile.copy %a[%c0, %p] to %buffer : memref<64x256xf16> to !operand
      %next = tile.gemm %buffer, %buffer, %acc : !operand, !operand, !sums
      scf.yield %next : !sums
    } {tile.stages = 2, tile.split = 2}
    tile.store %sum, %y : !sums, memref<64x64xf32>
  }
  return
}
