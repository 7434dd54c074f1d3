// Two divisions are not one if the product of their divisors wraps.
// RUN: tile-run %s --arch=sm_80 --device=sim --general --check \
// RUN:   --arg random:8x8 --arg zeros:8x8 --arg 4294967296 --arg 4294967296

!v = memref<8x8xf32, #tile.view>
func.func @f(%x: memref<8x8xf32>, %y: memref<8x8xf32>, %a: index, %b: index) {
 %w = tile.view %x map affine_map<(i,j)[a,b]->((i floordiv a) floordiv b,j)>[%a,%b] : memref<8x8xf32> -> !v
 tile.grid () to () step () { tile.copy %w to %y : !v to memref<8x8xf32> }
 return }
