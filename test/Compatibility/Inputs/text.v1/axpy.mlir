// y = a * x + y.
$param TILE = 1024
!values = tensor<${TILE}xf32>

func.func @axpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %y, %c0 : memref<?xf32>
  tile.grid (%i) to (%n) step (${TILE}) {
    %xs = tile.load %x[%i] : memref<?xf32> -> !values
    %ys = tile.load %y[%i] : memref<?xf32> -> !values
    %as = tensor.splat %a : !values
    %sums = math.fma %as, %xs, %ys : !values
    tile.store %sums, %y[%i] : !values, memref<?xf32>
  }
  return
}
