// Each op's facts hold for all operands of 4 bits, in ranges of each kind: negative, positive,
// around zero, at the type's ends, and of one value. STEP gives the operands a divisor.
// RUN: tile-fuzz %s --device=reference
// RUN: tile-fuzz %s --device=reference -DSTEP=2
// RUN: tile-fuzz %s --device=reference -DSTEP=3
$param STEP = 1
$let RANGES = 18

func.func @all_ranges() {
  %step = arith.constant ${STEP} : index
  $repeat R to RANGES
  $let LEAST = R < 4 ? -8 : R < 8 ? -6 : R < 11 ? -1 : R < 14 ? 0 : R < 16 ? 1 : 3
  $let WIDTH = R % 4 == 0 ? 1 : R % 4 == 1 ? 2 : R % 4 == 2 ? 7 : 16
  %from${R} = arith.constant ${LEAST} : index
  %to${R} = arith.constant ${min(LEAST + WIDTH, 8)} : index
  $end
  tile.grid () to () step () {
    $repeat X to RANGES
    scf.for %i = %from${X} to %to${X} step %step {
      %x = arith.index_cast %i : index to i4
      %signed = arith.extsi %x : i4 to i8
      %unsigned = arith.extui %x : i4 to i8
      %place = arith.index_castui %x : i4 to index
      %again = arith.index_castui %i : index to i4
      %bit = arith.trunci %x : i4 to i1
      %magnitude = math.absi %x : i4
      $repeat Y to RANGES
      scf.for %j = %from${Y} to %to${Y} step %step {
        %y = arith.index_cast %j : index to i4
        arith.addi %x, %y : i4
        arith.subi %x, %y : i4
        arith.muli %x, %y : i4
        arith.divsi %x, %y : i4
        arith.divui %x, %y : i4
        arith.ceildivsi %x, %y : i4
        arith.ceildivui %x, %y : i4
        arith.floordivsi %x, %y : i4
        arith.remsi %x, %y : i4
        arith.remui %x, %y : i4
        arith.shli %x, %y : i4
        arith.shrsi %x, %y : i4
        arith.shrui %x, %y : i4
        arith.andi %x, %y : i4
        arith.ori %x, %y : i4
        arith.xori %x, %y : i4
        arith.minsi %x, %y : i4
        arith.maxsi %x, %y : i4
        arith.minui %x, %y : i4
        arith.maxui %x, %y : i4
        arith.mulsi_extended %x, %y : i4
        arith.mului_extended %x, %y : i4
        arith.addui_extended %x, %y : i4, i1
        arith.cmpi eq, %x, %y : i4
        arith.cmpi ne, %x, %y : i4
        arith.cmpi slt, %x, %y : i4
        arith.cmpi sge, %x, %y : i4
        arith.cmpi ule, %x, %y : i4
        arith.cmpi ugt, %x, %y : i4
        arith.select %bit, %x, %y : i4
      }
      $end
    }
    $end
  }
  return
}
