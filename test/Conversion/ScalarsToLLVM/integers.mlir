// DEFINE: %{check} = cat %S/Inputs/samples.mlir %s | tile-fuzz -
// RUN: %{check} --arch=sm_70,sm_90 -DT=i8 -DWIDTH=8 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_90 -DT=i16 -DWIDTH=16 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_90 -DT=i32 -DWIDTH=32 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_90 -DT=i64 -DWIDTH=64 -DFLOAT=0

func.func @arithmetic(
    %divsi_out: !array,
    %divui_out: !array,
    %ceildivsi_out: !array,
    %ceildivui_out: !array,
    %floordivsi_out: !array,
    %remsi_out: !array,
    %remui_out: !array,
    %shli_out: !array,
    %shrsi_out: !array,
    %shrui_out: !array,
    %muli_out: !array,
    %maxsi_out: !array,
    %minui_out: !array,
    %absi_out: !array,
    %ctlz_out: !array,
    %cttz_out: !array,
    %ctpop_out: !array,
    %high_out: !array,
    %carried_out: !array,
    %unused_out: !array) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %zero = arith.constant dense<0> : !tile
    %one = arith.constant dense<1> : !tile
    %minus_one = arith.constant dense<-1> : !tile
    %mask = arith.constant dense<${WIDTH - 1}> : !tile
    %least = arith.shli %one, %mask : !tile
    %by_zero = arith.cmpi eq, %y, %zero : !tile
    %by_minus_one = arith.cmpi eq, %y, %minus_one : !tile
    %of_least = arith.cmpi eq, %x, %least : !tile
    %overflows = arith.andi %of_least, %by_minus_one : tensor<16x16xi1>
    %is_undefined = arith.ori %by_zero, %overflows : tensor<16x16xi1>
    %divisor = arith.select %is_undefined, %one, %y : tensor<16x16xi1>, !tile
    // A quotient that is undefined, but unused, must not harm the others.
    %any = arith.divsi %x, %y : !tile
    %count = arith.andi %y, %mask : !tile
    %signed:2 = arith.mulsi_extended %x, %y : !tile
    %unsigned:2 = arith.mului_extended %x, %x : !tile
    %sum:2 = arith.addui_extended %x, %y : !tile, tensor<16x16xi1>
    %divsi = arith.divsi %x, %divisor : !tile
    tile.store %divsi, %divsi_out[%i, %c0, %c0] : !tile, !array
    %divui = arith.divui %x, %divisor : !tile
    tile.store %divui, %divui_out[%i, %c0, %c0] : !tile, !array
    %ceildivsi = arith.ceildivsi %x, %divisor : !tile
    tile.store %ceildivsi, %ceildivsi_out[%i, %c0, %c0] : !tile, !array
    %ceildivui = arith.ceildivui %x, %divisor : !tile
    tile.store %ceildivui, %ceildivui_out[%i, %c0, %c0] : !tile, !array
    %floordivsi = arith.floordivsi %x, %divisor : !tile
    tile.store %floordivsi, %floordivsi_out[%i, %c0, %c0] : !tile, !array
    %remsi = arith.remsi %x, %divisor : !tile
    tile.store %remsi, %remsi_out[%i, %c0, %c0] : !tile, !array
    %remui = arith.remui %x, %divisor : !tile
    tile.store %remui, %remui_out[%i, %c0, %c0] : !tile, !array
    %shli = arith.shli %x, %count : !tile
    tile.store %shli, %shli_out[%i, %c0, %c0] : !tile, !array
    %shrsi = arith.shrsi %x, %count : !tile
    tile.store %shrsi, %shrsi_out[%i, %c0, %c0] : !tile, !array
    %shrui = arith.shrui %x, %count : !tile
    tile.store %shrui, %shrui_out[%i, %c0, %c0] : !tile, !array
    %muli = arith.muli %x, %y : !tile
    tile.store %muli, %muli_out[%i, %c0, %c0] : !tile, !array
    %maxsi = arith.maxsi %x, %y : !tile
    tile.store %maxsi, %maxsi_out[%i, %c0, %c0] : !tile, !array
    %minui = arith.minui %x, %y : !tile
    tile.store %minui, %minui_out[%i, %c0, %c0] : !tile, !array
    %absi = math.absi %x : !tile
    tile.store %absi, %absi_out[%i, %c0, %c0] : !tile, !array
    %ctlz = math.ctlz %x : !tile
    tile.store %ctlz, %ctlz_out[%i, %c0, %c0] : !tile, !array
    %cttz = math.cttz %x : !tile
    tile.store %cttz, %cttz_out[%i, %c0, %c0] : !tile, !array
    %ctpop = math.ctpop %x : !tile
    tile.store %ctpop, %ctpop_out[%i, %c0, %c0] : !tile, !array
    %high = arith.xori %signed#1, %unsigned#1 : !tile
    tile.store %high, %high_out[%i, %c0, %c0] : !tile, !array
    %carried = arith.select %sum#1, %sum#0, %y : tensor<16x16xi1>, !tile
    tile.store %carried, %carried_out[%i, %c0, %c0] : !tile, !array
    %unused = arith.select %is_undefined, %x, %any : tensor<16x16xi1>, !tile
    tile.store %unused, %unused_out[%i, %c0, %c0] : !tile, !array
  }
  return
}

func.func @powers(%ipowi_out: !array) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %ipowi = math.ipowi %x, %y : !tile
    tile.store %ipowi, %ipowi_out[%i, %c0, %c0] : !tile, !array
  }
  return
}
