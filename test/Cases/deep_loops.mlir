// No pass may do twice the work for each further level, or this would not end.
// RUN: tile-fuzz %s --arch=sm_80,sm_90

$let ROUNDS = 20

func.func @nested(%x: memref<129xf32>, %n: index {fuzz.value = 1}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
$repeat I to ROUNDS
    scf.for %p${I} = %c0 to %n step %c1 {
    %last${I} = scf.while (%q${I} = %p${I}) : (index) -> index {
      %more = arith.cmpi slt, %q${I}, %n : index
      scf.condition(%more) %q${I} : index
    } do {
    ^body(%r${I}: index):
    %next${I} = arith.addi %r${I}, %c1 : index
    %is_first${I} = arith.cmpi eq, %r${I}, %c0 : index
    scf.if %is_first${I} {
$end
    %v = tile.load %x[%c0] : memref<129xf32> -> tensor<128xf32>
    tile.store %v, %x[%c1] : tensor<128xf32>, memref<129xf32>
$repeat I to ROUNDS
    }
    scf.yield %next${ROUNDS - 1 - I} : index
    }
    }
$end
  }
  return
}
