//===- TileRegisterOps.td - Combining and reshaping tiles --*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEREGISTEROPS_TD
#define TILE_DIALECT_TILE_IR_TILEREGISTEROPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "tile/Dialect/Tile/IR/TileOps.td"

class Tile_CombinerRegionOp<string mnemonic> : Tile_Op<mnemonic, [
    RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
  let results = (outs Variadic<Tile_Tensor>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `dim` $dim attr-dict `:` type($sources) `->` type($results)
    $combiner
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Tile_CombineOp : Tile_CombinerRegionOp<"combine"> {
  let summary = "reduces several tiles together, by a region";
  let description = [{
    The sources have one shape, and the results that shape without `dim`. The
    region takes an element of each source and then another of each, and yields
    one of each. It holds `arith` and `math` ops on scalars, and may call
    helpers that do. The order is unspecified, so the region should be
    associative and commutative. It needs no identity.

    The compiler splits it as it does `tile.reduce`.

    ```mlir
    !values = tensor<3x48xf32>
    !places = tensor<3x48xi32>
    func.func @argmax(%x: memref<3x48xf32>, %y: memref<3xi32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<3x48xf32> -> !values
        %columns = tile.iota dim 1 : !places
        %max, %at = tile.combine %v, %columns dim 1
            : !values, !places -> tensor<3xf32>, tensor<3xi32> {
        ^bb0(%a: f32, %i: i32, %b: f32, %j: i32):
          %larger = arith.cmpf ogt, %a, %b : f32
          %tie = arith.cmpf oeq, %a, %b : f32
          %earlier = arith.cmpi slt, %i, %j : i32
          %wins = arith.select %tie, %earlier, %larger : i1
          %value = arith.select %wins, %a, %b : f32
          %place = arith.select %wins, %i, %j : i32
          tile.yield %value, %place : f32, i32
        }
        tile.store %at, %y : tensor<3xi32>, memref<3xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Tensor>:$sources, I32Attr:$dim,
                       UnitAttr:$partial);
}

def Tile_AssociativeScanOp : Tile_CombinerRegionOp<"associative_scan"> {
  let summary = "scans several tiles together, by a region";
  let description = [{
    Each element becomes the combination of all before it along `dim`, and
    itself; with `reverse`, of all after it. The region is like that of
    `tile.combine`, and takes first the elements that the scan meets first. It
    should be associative, but need not be commutative.

    The compiler's own scans may be `shifted`: an element then leaves itself
    out, and the first is unspecified.

    ```mlir
    !row = tensor<200xi32>
    // h[t] = a[t] * h[t - 1] + b[t]
    func.func @recurrence(%a: memref<200xi32>, %b: memref<200xi32>) {
      tile.grid () to () step () {
        %gates = tile.load %a : memref<200xi32> -> !row
        %inputs = tile.load %b : memref<200xi32> -> !row
        %gains, %h = tile.associative_scan %gates, %inputs dim 0
            : !row, !row -> !row, !row {
        ^bb0(%a0: i32, %b0: i32, %a1: i32, %b1: i32):
          %gain = arith.muli %a0, %a1 : i32
          %kept = arith.muli %b0, %a1 : i32
          %sum = arith.addi %kept, %b1 : i32
          tile.yield %gain, %sum : i32, i32
        }
        tile.store %h, %b : !row, memref<200xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Tensor>:$sources, I32Attr:$dim,
                       UnitAttr:$reverse, UnitAttr:$shifted);
}

def Tile_MergeOp : Tile_Op<"merge", [
    RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock,
    RangedTypesMatchWith<"the results are the state", "state", "results",
                         "llvm::make_range($_self.begin(), $_self.end())">]> {
  let summary = "says how to join the states of two parts of a loop";
  let description = [{
    Takes all the results of an `scf.for`, in order, and returns them unchanged.
    The region takes the state after one range of iterations and then the state
    after the next range, each begun from the loop's initial values, and yields
    the state after both. It has no effects, and a range may be empty.
    The compiler may then split the loop among blocks, as it does a sum.

    ```mlir
    !row = tensor<4xf32>
    func.func @row_maxima(%x: memref<4x4096xf32>, %y: memref<4xf32>) {
      %c0 = arith.constant 0 : index
      %c64 = arith.constant 64 : index
      %n = arith.constant 4096 : index
      tile.grid () to () step () {
        %lowest = arith.constant dense<0xFF800000> : !row
        %top = scf.for %j = %c0 to %n step %c64 iter_args(%old = %lowest) -> !row {
          %v = tile.load %x[%c0, %j] : memref<4x4096xf32> -> tensor<4x64xf32>
          %here = tile.reduce <maximumf> %v dim 1 : tensor<4x64xf32> -> !row
          %new = arith.maximumf %old, %here : !row
          scf.yield %new : !row
        } {tile.split = 8}
        %all = tile.merge %top : !row {
        ^bb0(%a: !row, %b: !row):
          %larger = arith.maximumf %a, %b : !row
          tile.yield %larger : !row
        }
        tile.store %all, %y : !row, memref<4xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$state);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$state attr-dict `:` type($state) $region";
  let hasRegionVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [
    Pure, ReturnLike, Terminator,
    ParentOneOf<["CombineOp", "AssociativeScanOp", "MergeOp"]>]> {
  let summary = "ends the region of a combiner or a merge";
  let description = [{
    ```mlir
    func.func @largest_magnitude(%x: memref<100xf32>, %y: memref<f32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<100xf32> -> tensor<100xf32>
        %top = tile.combine %v dim 0 : tensor<100xf32> -> tensor<f32> {
        ^bb0(%a: f32, %b: f32):
          %p = math.absf %a : f32
          %q = math.absf %b : f32
          %larger = arith.maximumf %p, %q : f32
          tile.yield %larger : f32
        }
        tile.store %top, %y : tensor<f32>, memref<f32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Tile_ScanOp : Tile_RearrangeOp<"scan"> {
  let summary = "prefix sums, or any other running combination";
  let description = [{
    Each element becomes the combination of itself and all before it along
    `dim`. With `exclusive` it leaves itself out, and the first becomes the
    combiner's identity. With `reverse` the scan starts at the end. Combiners
    are those of `tile.reduce`, and the order is unspecified.

    ```mlir
    func.func @offsets(%counts: memref<200xi32>, %starts: memref<200xi32>) {
      tile.grid () to () step () {
        %v = tile.load %counts : memref<200xi32> -> tensor<200xi32>
        %s = tile.scan <add> %v dim 0 {exclusive}
          : tensor<200xi32> -> tensor<200xi32>
        tile.store %s, %starts : tensor<200xi32>, memref<200xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_CombinerAttr:$combiner, Tile_Tensor:$source,
                       I32Attr:$dim, UnitAttr:$exclusive, UnitAttr:$reverse);
  let assemblyFormat = [{
    $combiner $source `dim` $dim attr-dict `:` type($source) `->` type($result)
  }];
  let useCustomPropertiesEncoding = 1;
}

def Tile_DynamicSliceOp : Tile_RearrangeOp<"dynamic_slice"> {
  let summary = "a part of a tile, at offsets that are known at run time";
  let description = [{
    The part has the result's shape. Offsets are signed, and an element outside
    the source reads as zero.

    ```mlir
    func.func @pick(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
      %c0 = arith.constant 0 : index
      tile.grid (%i) to (8) step (1) {
        %v = tile.load %x : memref<8x64xf32> -> tensor<8x64xf32>
        %row = tile.dynamic_slice %v[%i, %c0]
          : tensor<8x64xf32> -> tensor<1x64xf32>
        tile.store %row, %y[%i, %c0] : tensor<1x64xf32>, memref<8x64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, Variadic<Index>:$offsets);
  let assemblyFormat = [{
    $source `[` $offsets `]` attr-dict `:` type($source) `->` type($result)
  }];
}

def Tile_ReshapeOp : Tile_RearrangeOp<"reshape"> {
  let summary = "the same elements, in row-major order, in another shape";
  let description = [{
    It costs nothing if the layout's digits can be dealt out to the new
    coordinates. The compiler's own reshapes may be `padded`: they count a
    layout's padding among the elements.

    ```mlir
    func.func @fold(%x: memref<6x32xf32>, %y: memref<3x4x16xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<6x32xf32> -> tensor<6x32xf32>
        %w = tile.reshape %v : tensor<6x32xf32> -> tensor<3x4x16xf32>
        tile.store %w, %y : tensor<3x4x16xf32>, memref<3x4x16xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, UnitAttr:$padded);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Tile_JoinOp : Tile_Op<"join", [Pure]> {
  let summary = "lays tiles end to end";
  let description = [{
    The parts differ only in their size along `dim`. To interleave two tiles,
    join them along a new last coordinate, and reshape.

    ```mlir
    func.func @append(%x: memref<8x24xf32>, %y: memref<8x32xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<8x24xf32> -> tensor<8x24xf32>
        %ones = arith.constant dense<1.0> : tensor<8x8xf32>
        %w = tile.join %v, %ones dim 1
          : tensor<8x24xf32>, tensor<8x8xf32> -> tensor<8x32xf32>
        tile.store %w, %y : tensor<8x32xf32>, memref<8x32xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Tensor>:$parts, I32Attr:$dim);
  let results = (outs Tile_Tensor:$result);
  let assemblyFormat = [{
    $parts `dim` $dim attr-dict `:` type($parts) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Where each part starts in the result.
    ::llvm::SmallVector<Coordinates> getOffsets();
  }];
}

def Tile_SplitOp : Tile_Op<"split", [Pure]> {
  let summary = "cuts a tile into consecutive parts";
  let description = [{
    The inverse of `tile.join`.

    ```mlir
    !half = tensor<8x32xf32>
    func.func @gate(%x: memref<8x64xf32>, %y: memref<8x32xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<8x64xf32> -> tensor<8x64xf32>
        %a, %b = tile.split %v dim 1 : tensor<8x64xf32> -> !half, !half
        %product = arith.mulf %a, %b : !half
        tile.store %product, %y : !half, memref<8x32xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, I32Attr:$dim);
  let results = (outs Variadic<Tile_Tensor>:$parts);
  let assemblyFormat = [{
    $source `dim` $dim attr-dict `:` type($source) `->` type($parts)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Where each part starts in the source.
    ::llvm::SmallVector<Coordinates> getOffsets();
  }];
}

def Tile_AssumeOp : Tile_Op<"assume", [
    Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "states the range and a divisor of an integer";
  let description = [{
    The result is the value, of which the compiler now knows that it lies from
    `min` to `max`, as a signed number, and is a multiple of `multiple_of`. Each
    is optional. That can remove guards and widen accesses, as the facts of
    arguments do.

    A false assumption fails the launch if the host can compute the value.
    Otherwise the result is the greatest allowed value that is not above it, or
    else the least allowed one.

    ```mlir
    func.func @page(%table: memref<1xi32>, %x: memref<256xf32>,
                    %y: memref<64xf32>) {
      %c0 = arith.constant 0 : index
      tile.grid () to () step () {
        %entry = memref.load %table[%c0] : memref<1xi32>
        %start = tile.assume %entry min 0 max 192 multiple_of 64 : i32
        %i = arith.index_cast %start : i32 to index
        %v = tile.load %x[%i] : memref<256xf32> -> tensor<64xf32>
        tile.store %v, %y : tensor<64xf32>, memref<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins AnyTypeOf<[I8, I16, I32, I64, Index]>:$value,
    OptionalAttr<I64Attr>:$min, OptionalAttr<I64Attr>:$max,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$multiple_of);
  let results = (outs AnyTypeOf<[I8, I16, I32, I64, Index]>:$result);
  let assemblyFormat = [{
    $value oilist(`min` $min | `max` $max | `multiple_of` $multiple_of)
    attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getDivisor() { return getMultipleOf().value_or(1); }
    /// The least and the greatest allowed value, each divided by the divisor.
    std::pair<int64_t, int64_t> getQuotientRange();
  }];
}

def Tile_PrintOp : Tile_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "writes values to standard output, for debugging";
  let description = [{
    Takes up to 8 scalars, and then at most one tile. Each line has the label,
    the scalars, and up to 8 elements of a row after the coordinates of the
    first: `row 3 [0, 8] 1.5 2`. Lines of different iterations, and of a tile
    with more than 1024 elements, come in any order.

    ```mlir
    func.func @show(%x: memref<4x10xf32>) {
      %c0 = arith.constant 0 : index
      tile.grid (%i) to (4) step (2) {
        %v = tile.load %x[%i, %c0] : memref<4x10xf32> -> tensor<2x10xf32>
        tile.print "rows from", %i, %v : index, tensor<2x10xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins StrAttr:$label,
    Variadic<AnyTypeOf<[AnySignlessInteger, Index, AnyFloat,
                        Tile_Tensor]>>:$values);
  let assemblyFormat = "$label attr-dict (`,` $values^ `:` type($values))?";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t kMaxScalars = 8;
    static constexpr int64_t kLineLength = 8;

    /// The last value if it is a tile, or null; and all the others.
    ::mlir::Value getTile();
    ::mlir::ValueRange getScalars();
  }];
}

#endif // TILE_DIALECT_TILE_IR_TILEREGISTEROPS_TD
