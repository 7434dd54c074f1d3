//===- TileRegisterOps.td - Combining and reshaping tiles --*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEREGISTEROPS_TD
#define TILE_DIALECT_TILE_IR_TILEREGISTEROPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "tile/Dialect/Tile/IR/TileOps.td"

def Tile_CombineOp : Tile_Op<"combine", [
    RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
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
  let results = (outs Variadic<Tile_Tensor>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `dim` $dim attr-dict `:` type($sources) `->` type($results)
    $combiner
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [
    Pure, ReturnLike, Terminator, HasParent<"CombineOp">]> {
  let summary = "ends the region of `tile.combine`";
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
    combiner's identity. Combiners are those of `tile.reduce`, and the order is
    unspecified.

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
                       I32Attr:$dim, UnitAttr:$exclusive);
  let assemblyFormat = [{
    $combiner $source `dim` $dim attr-dict `:` type($source) `->` type($result)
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
