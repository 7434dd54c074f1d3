// RUN: %{on-all} %s

func.func @suffixes(%x: memref<6xi32> {fuzz.data = dense<[3, 0, 5, 1, 0, 2]> : tensor<6xi32>},
    %from: memref<6xi32> {fuzz.expect = dense<[11, 8, 8, 3, 2, 2]> : tensor<6xi32>},
    %after: memref<6xi32> {fuzz.expect = dense<[8, 8, 3, 2, 2, 0]> : tensor<6xi32>}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<6xi32> -> tensor<6xi32>
    // The padding is not zero.
    %one = arith.constant dense<1> : tensor<6xi32>
    %more = arith.addi %v, %one : tensor<6xi32>
    %products = tile.scan <mul> %more dim 0 {reverse} : tensor<6xi32> -> tensor<6xi32>
    %0 = tile.scan <add> %v dim 0 {reverse} : tensor<6xi32> -> tensor<6xi32>
    %1 = tile.scan <add> %v dim 0 {exclusive, reverse} : tensor<6xi32> -> tensor<6xi32>
    tile.store %products, %x : tensor<6xi32>, memref<6xi32>
    tile.store %0, %from : tensor<6xi32>, memref<6xi32>
    tile.store %1, %after : tensor<6xi32>, memref<6xi32>
  }
  return
}

!long = tensor<2996xf32>
func.func @long(%x: memref<2996xf32>, %y: memref<2996xf32>) {
  tile.grid () to () step () warps 3 {
    %v = tile.load %x : memref<2996xf32> -> !long
    %one = arith.constant dense<1.0> : !long
    %w = arith.addf %v, %one : !long
    %0 = tile.scan <add> %w dim 0 {reverse} : !long -> !long
    %1 = tile.scan <maximumf> %0 dim 0 {exclusive, reverse} : !long -> !long
    tile.store %0, %x : !long, memref<2996xf32>
    tile.store %1, %y : !long, memref<2996xf32>
  }
  return
}
