//===- TileOps.td - The ops that programs are written in ---*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEOPS_TD
#define TILE_DIALECT_TILE_IR_TILEOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/Tile/IR/TileAttrs.td"
include "tile/Dialect/Tile/IR/TileInterfaces.td"

def Tile_GridOp : Tile_Op<"grid", [
    RecursiveMemoryEffects, SingleBlock, NoTerminator, Tile_RunsOnDevice]> {
  let summary = "a parallel loop over tiles, which becomes one launch";
  let description = [{
    Each index runs from zero up to its bound, in constant positive steps; a
    bound of zero or less gives no iterations. Iterations run concurrently, and
    may touch the same element only to read it, or through `tile.atomic`.
    `warps` sets how many warps share an iteration's work.

    ```mlir
    func.func @fill(%y: memref<?xf32>, %n: index) {
      tile.grid (%i) to (%n) step (256) warps 2 {
        %ones = arith.constant dense<1.0> : tensor<256xf32>
        tile.store %ones, %y[%i] : tensor<256xf32>, memref<?xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$dynamic_bounds,
                       DenseI64ArrayAttr:$static_bounds,
                       DenseI64ArrayAttr:$steps,
                       OptionalAttr<I64Attr>:$warps);
  let regions = (region SizedRegion<1>:$region);
  let builders = [
    OpBuilder<(ins "::llvm::ArrayRef<::mlir::OpFoldResult>":$bounds,
                   "::llvm::ArrayRef<int64_t>":$steps,
                   CArg<"::mlir::IntegerAttr", "{}">:$warps)>
  ];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getBounds();
  }];
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "a tile of shared or tensor memory";
  let description = [{
    The contents are undefined at first, and the buffer lasts to the end of the
    enclosing region. The compiler fills in `slots` when it makes the buffer a
    ring (see `tile_gpu.slot`), and `offset` when it places it.

    A buffer in `#tile.tmem` is a matrix of a type that tcgen05 multiplies or
    sums. Its `datapath` is inferred if it is left out: `D` is for products of
    128 rows, `F` and `E` for those of 64, and `A` and `B` are `D` and `E` in a
    pair of blocks.

    ```mlir
    func.func @stage(%x: memref<6x10xf16>, %y: memref<6x10xf16>) {
      tile.grid () to () step () {
        %buffer = tile.alloc : memref<6x10xf16, #tile.shared>
        tile.copy %x to %buffer
          : memref<6x10xf16> to memref<6x10xf16, #tile.shared>
        tile.copy %buffer to %y
          : memref<6x10xf16, #tile.shared> to memref<6x10xf16>
      }
      return
    }
    ```
  }];
  let arguments = (ins OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$slots,
                       OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<Tile_DatapathAttr>:$datapath);
  let results = (outs Res<Tile_Buffer, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$type), [{
    $_state.addTypes(type);
  }]>];
  let assemblyFormat = [{
    (`datapath` $datapath^)? (`slots` $slots^)? (`offset` $offset^)? attr-dict
    `:` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_CopyOp : Tile_Op<"copy", [
    AttrSizedOperandSegments, Tile_AccessOpInterface,
    DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "moves a tile from one memref to another";
  let description = [{
    A side with no indices is taken whole, and gives the tile its shape; if
    both have indices, `shape` does. Indices, `dims` and `fill` (of the
    source's type) work as in `tile.load` and `tile.store`. The whole tile is
    read before any of it is written. If the element types differ, each value
    is converted with one rounding to nearest even, or toward zero with
    saturation from a float to an integer. To `i1`, all but zero is true.

    `via cp_async`, `via tma` and `via registers` pin the instruction.

    ```mlir
    func.func @widen(%x: memref<?x?xf16>, %y: memref<?x?xf32>, %m: index) {
      %c0 = arith.constant 0 : index
      tile.grid (%i) to (%m) step (8) {
        tile.copy %x[%i, %c0] to %y[%i, %c0] shape [8, 64]
          : memref<?x?xf16> to memref<?x?xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Arg<Tile_MemRef, "", [MemRead]>:$source,
                       Variadic<Index>:$source_indices,
                       Arg<Tile_MemRef, "", [MemWrite]>:$target,
                       Variadic<Index>:$target_indices,
                       Optional<AnyType>:$fill,
                       OptionalAttr<DenseI64ArrayAttr>:$source_dims,
                       OptionalAttr<DenseI64ArrayAttr>:$target_dims,
                       OptionalAttr<DenseI64ArrayAttr>:$shape,
                       OptionalAttr<Tile_CopyFamilyAttr>:$via,
                       OptionalAttr<Tile_LayoutAttr>:$layout,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let builders = [
    OpBuilder<(ins "const ::tile::TileWindow &":$source,
                   "const ::tile::TileWindow &":$target,
                   CArg<"::mlir::Value", "{}">:$fill)>
  ];
  let assemblyFormat = [{
    $source `` custom<Window>($source_indices, $source_dims) `to`
    $target `` custom<Window>($target_indices, $target_dims)
    (`shape` $shape^)? (`fill` $fill^)? `` custom<Via>($via, attr-dict)
    `:` type($source) `to` type($target)
    `` custom<FillType>(ref($fill), ref(type($source)), type($fill))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<int64_t> getTileShape();
    TileWindow getSourceWindow();
    TileWindow getTargetWindow();
    TileWindow getWindow() { return getSourceWindow(); }
  }];
}

def Tile_LoadOp : Tile_Op<"load", [
    AttrSizedOperandSegments, AllElementTypesMatch<["source", "result"]>,
    Tile_AccessOpInterface]> {
  let summary = "reads a tile into registers";
  let description = [{
    Takes one signed index for each axis of the memref, or none for all zeros.
    The tile spans the trailing axes, or those that `dims` names, in that
    order. An element outside the memref reads as `fill`, by default zero.

    ```mlir
    func.func @column(%x: memref<5x7xf32>, %y: memref<8xf32>) {
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %pad = arith.constant -1.0 : f32
      tile.grid () to () step () {
        %v = tile.load %x[%c0, %c3] dims [0] fill %pad
          : memref<5x7xf32> -> tensor<8xf32>
        tile.store %v, %y : tensor<8xf32>, memref<8xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Arg<Tile_MemRef, "", [MemRead]>:$source,
                       Variadic<Index>:$indices,
                       Optional<AnyType>:$fill,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let results = (outs Tile_Tensor:$result);
  let builders = [
    OpBuilder<(ins "const ::tile::TileWindow &":$source,
                   CArg<"::mlir::Attribute", "{}">:$layout,
                   CArg<"::mlir::Value", "{}">:$fill)>
  ];
  let assemblyFormat = [{
    $source `` custom<Window>($indices, $dims) (`fill` $fill^)? attr-dict
    `:` type($source) `->` type($result)
    `` custom<FillType>(ref($fill), ref(type($source)), type($fill))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{ TileWindow getWindow(); }];
}

def Tile_StoreOp : Tile_Op<"store", [
    AllElementTypesMatch<["value", "target"]>, Tile_AccessOpInterface]> {
  let summary = "writes a tile from registers";
  let description = [{
    Indices and `dims` work as in `tile.load`. An element outside the memref
    is dropped. The compiler marks it `staged` if it goes out through TMA.

    ```mlir
    func.func @shift(%x: memref<4x8xi32>, %y: memref<4x8xi32>) {
      %c0 = arith.constant 0 : index
      %left = arith.constant -2 : index
      tile.grid () to () step () {
        %v = tile.load %x : memref<4x8xi32> -> tensor<4x8xi32>
        tile.store %v, %y[%c0, %left] : tensor<4x8xi32>, memref<4x8xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$value,
                       Arg<Tile_MemRef, "", [MemWrite]>:$target,
                       Variadic<Index>:$indices,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access,
                       UnitAttr:$staged);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$value, "const ::tile::TileWindow &":$target)>
  ];
  let assemblyFormat = [{
    $value `,` $target `` custom<Window>($indices, $dims) attr-dict
    `:` type($value) `,` type($target)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{ TileWindow getWindow(); }];
}

class Tile_ProductOp<string mnemonic, Type accumulator, list<Trait> traits>
    : Tile_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
        Tile_ProductOpInterface]> {
  dag productArguments = (ins Tile_FirstOperand:$a, Tile_Operand:$b,
                              accumulator:$c, Optional<Tile_Mask>:$mask,
                              UnitAttr:$transpose_a, UnitAttr:$transpose_b,
                              UnitAttr:$tf32,
                              OptionalAttr<Tile_GemmFamilyAttr>:$via);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`mask` $mask^)? `` custom<Via>($via, attr-dict)
    `:` type($a) `,` type($b) `,` type($c) (`,` type($mask)^)?
  }];
  let hasVerifier = 1;
  code productDeclarations = [{
    /// True if the sum may keep fewer bits than the accumulator has.
    bool isFast() { return (*this)->hasAttr(kPrecisionAttr); }
  }];
  let extraClassDeclaration = productDeclarations;
}

def Tile_GemmOp : Tile_ProductOp<"gemm", Tile_Tensor, [
    AllTypesMatch<["c", "result"]>,
    DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "a matrix product, added to an accumulator";
  let description = [{
    Returns `a * b + c`, where `a` is M x K and `b` is K x N, or the other way
    round with `transpose_a` and `transpose_b`. Each is a shared tile or a
    tensor, and an `a` that is not transposed may be in tensor memory.
    The three types are all floats or all integers, and the
    accumulator's must hold every value of the other two. The order of the sum
    is unspecified; integers are signed, and wrap. `tf32` lets the product drop
    all but 10 bits of each f32 input's fraction.

    The tensor cores of sm_89 and sm_90 keep only 14 bits of a sum of fp8
    products, so their partial sums are added to an f32 accumulator every 128
    terms or fewer. `tile.precision = "fast"` leaves the whole sum to them.

    Operands of a higher rank are batches: all three have the same leading
    sizes, and the last two coordinates are the matrices'.

    A `mask` has the shape of `a`, or is one `i1` for all of it. The terms of
    the elements that it hides are left out, even if either factor is infinite
    or NaN.

    `via fma`, `via mma`, `via wgmma` and `via tcgen05` pin the family. The
    compiler records the `instruction` that it picks.

    ```mlir
    func.func @product(%a: memref<3x7xf32>, %b: memref<5x7xf32>,
                       %c: memref<3x5xf32>) {
      tile.grid () to () step () {
        %x = tile.load %a : memref<3x7xf32> -> tensor<3x7xf32>
        %y = tile.load %b : memref<5x7xf32> -> tensor<5x7xf32>
        %zero = arith.constant dense<0.0> : tensor<3x5xf32>
        %z = tile.gemm %x, %y, %zero {transpose_b}
          : tensor<3x7xf32>, tensor<5x7xf32>, tensor<3x5xf32>
        tile.store %z, %c : tensor<3x5xf32>, memref<3x5xf32>
      }
      return
    }
    ```
  }];
  let arguments = !con(productArguments, (ins
    OptionalAttr<DenseI64ArrayAttr>:$instruction, UnitAttr:$in_flight));
  let results = (outs Tile_Tensor:$result);
  let extraClassDeclaration = productDeclarations # [{
    int64_t getM() { return getC().getType().getDimSize(0); }
    int64_t getN() { return getC().getType().getDimSize(1); }
    int64_t getK() { return getA().getType().getDimSize(getKDim(0)); }
  }];
}

def Tile_GemmAsyncOp : Tile_ProductOp<"gemm_async", Tile_Accumulator, []> {
  let summary = "starts a matrix product";
  let description = [{
    The same product as `tile.gemm`, of the operands' values at this point.
    `tile.wait` turns the token into the result, and loops and conditions may
    carry it until then. The compiler orders any overwrite of an operand after
    the product. On a target with no asynchronous product it completes at once.

    An accumulator in tensor memory is updated in place, or overwritten with
    `clear`, and the wait then yields nothing.

    ```mlir
    !buffer = memref<64x64xf16, #tile.shared>
    func.func @square(%a: memref<64x64xf16>, %c: memref<64x64xf32>) {
      tile.grid () to () step () {
        %s = tile.alloc : !buffer
        tile.copy %a to %s : memref<64x64xf16> to !buffer
        %zero = arith.constant dense<0.0> : tensor<64x64xf32>
        %token = tile.gemm_async %s, %s, %zero
          : !buffer, !buffer, tensor<64x64xf32>
        %z = tile.wait %token : !tile.token -> tensor<64x64xf32>
        tile.store %z, %c : tensor<64x64xf32>, memref<64x64xf32>
      }
      return
    }
    ```
  }];
  let arguments = !con(productArguments, (ins UnitAttr:$clear));
  let results = (outs Tile_TokenType:$token);
}

def Tile_WaitOp : Tile_Op<"wait", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "waits for a product, and yields its result";
  let description = [{
    The result has the type of the accumulator that `tile.gemm_async` was
    given.

    ```mlir
    func.func @dot(%a: memref<1x9xi8>, %c: memref<1x1xi32>) {
      tile.grid () to () step () {
        %x = tile.load %a : memref<1x9xi8> -> tensor<1x9xi8>
        %zero = arith.constant dense<0> : tensor<1x1xi32>
        %token = tile.gemm_async %x, %x, %zero {transpose_b}
          : tensor<1x9xi8>, tensor<1x9xi8>, tensor<1x1xi32>
        %z = tile.wait %token : !tile.token -> tensor<1x1xi32>
        tile.store %z, %c : tensor<1x1xi32>, memref<1x1xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_TokenType:$token);
  let results = (outs Optional<Tile_Tensor>:$result);
  let assemblyFormat = [{
    $token attr-dict `:` qualified(type($token)) (`->` type($result)^)?
  }];
}

class Tile_RearrangeOp<string mnemonic>
    : Tile_Op<mnemonic, [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let results = (outs Tile_Tensor:$result);
  let hasVerifier = 1;
}

def Tile_ReduceOp : Tile_RearrangeOp<"reduce"> {
  let summary = "combines a tile's elements along one coordinate";
  let description = [{
    The combiner is named after its `arith` op; `add` and `mul` suit any type.
    The order is unspecified. A tile of rank 1 reduces to one of rank 0, from
    which `tensor.extract` takes the scalar.

    The compiler splits a reduction that crosses warps: a `partial` one keeps
    the coordinate, with one element for each warp along it.

    ```mlir
    func.func @row_sums(%x: memref<3x48xf32>, %y: memref<3xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<3x48xf32> -> tensor<3x48xf32>
        %s = tile.reduce <add> %v dim 1 : tensor<3x48xf32> -> tensor<3xf32>
        tile.store %s, %y : tensor<3xf32>, memref<3xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_CombinerAttr:$combiner, Tile_Tensor:$source,
                       I32Attr:$dim, UnitAttr:$partial);
  let assemblyFormat = [{
    $combiner $source `dim` $dim attr-dict `:` type($source) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// The `arith` op that combines two elements.
    ::mlir::arith::AtomicRMWKind getArithKind();
  }];
}

def Tile_BroadcastOp : Tile_RearrangeOp<"broadcast"> {
  let summary = "repeats a tile along a new coordinate";
  let description = [{
    `dim` is the new coordinate's place in the result.

    ```mlir
    func.func @rows(%x: memref<10xf32>, %y: memref<6x10xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<10xf32> -> tensor<10xf32>
        %w = tile.broadcast %v dim 0 : tensor<10xf32> -> tensor<6x10xf32>
        tile.store %w, %y : tensor<6x10xf32>, memref<6x10xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, I32Attr:$dim);
  let assemblyFormat = [{
    $source `dim` $dim attr-dict `:` type($source) `->` type($result)
  }];
}

def Tile_TransposeOp : Tile_RearrangeOp<"transpose"> {
  let summary = "permutes a tile's coordinates";
  let description = [{
    Coordinate `i` of the result is coordinate `order[i]` of the source.

    ```mlir
    func.func @flip(%x: memref<6x10xf32>, %y: memref<10x6xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<6x10xf32> -> tensor<6x10xf32>
        %w = tile.transpose %v [1, 0] : tensor<6x10xf32> -> tensor<10x6xf32>
        tile.store %w, %y : tensor<10x6xf32>, memref<10x6xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, DenseI64ArrayAttr:$order);
  let assemblyFormat = [{
    $source $order attr-dict `:` type($source) `->` type($result)
  }];
}

def Tile_SliceOp : Tile_RearrangeOp<"slice"> {
  let summary = "a part of a tile, at constant offsets";
  let description = [{
    The part has the result's shape, and must lie inside the source.

    ```mlir
    func.func @half(%x: memref<8x64xf32>, %y: memref<8x32xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<8x64xf32> -> tensor<8x64xf32>
        %w = tile.slice %v [0, 32] : tensor<8x64xf32> -> tensor<8x32xf32>
        tile.store %w, %y : tensor<8x32xf32>, memref<8x32xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source, DenseI64ArrayAttr:$offsets);
  let assemblyFormat = [{
    $source $offsets attr-dict `:` type($source) `->` type($result)
  }];
}

def Tile_ConvertLayoutOp : Tile_RearrangeOp<"convert_layout"> {
  let summary = "the same tile in another layout";
  let description = [{
    Layout inference inserts it where layouts conflict. A program uses it to
    pin a layout, or to leave a pinned one.

    ```mlir
    #by_lane = #tile.layout<[64], register = [d0 div 32 mod 2],
                            lane = [d0 mod 32]>
    func.func @pinned(%x: memref<64xf32>, %y: memref<64xf32>) {
      tile.grid () to () step () warps 1 {
        %v = tile.load %x : memref<64xf32> -> tensor<64xf32>
        %w = tile.convert_layout %v : tensor<64xf32> -> tensor<64xf32, #by_lane>
        tile.store %w, %y : tensor<64xf32, #by_lane>, memref<64xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$source);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "an index tile";
  let description = [{
    Each element is its own coordinate `dim`.

    ```mlir
    func.func @count(%y: memref<4x6xi32>) {
      tile.grid () to () step () {
        %columns = tile.iota dim 1 : tensor<4x6xi32>
        tile.store %columns, %y : tensor<4x6xi32>, memref<4x6xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins I32Attr:$dim);
  let results = (outs StaticShapeTensorOf<[AnySignlessInteger, Index]>:$result);
  let assemblyFormat = "`dim` $dim attr-dict `:` type($result)";
  let hasVerifier = 1;
}

#endif // TILE_DIALECT_TILE_IR_TILEOPS_TD
