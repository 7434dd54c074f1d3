//===- TileIndexedOps.td - Gathers, scatters and atomics ---*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEINDEXEDOPS_TD
#define TILE_DIALECT_TILE_IR_TILEINDEXEDOPS_TD

include "tile/Dialect/Tile/IR/TileOps.td"

def Tile_IndexTile : StaticShapeTensorOf<[I8, I16, I32, I64, Index]>;

class Tile_IndexedOp<string mnemonic, list<Trait> traits>
    : Tile_Op<mnemonic, traits # [Tile_AccessOpInterface]> {
  let extraClassDeclaration = [{ TileWindow getWindow(); }];
  let extraClassDefinition = [{
    TileWindow $cppClass::getWindow() {
      return IndexedAccess::match(*this)->window;
    }
  }];
}

def Tile_GatherOp : Tile_IndexedOp<"gather", [
    AttrSizedOperandSegments, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "reads the rows that an index tile names";
  let description = [{
    `%v = tile.gather %x[%i, %j] rows %r` gives `v[p, q] = x[i + r[p], j + q]`.
    In general the tile's shape starts with that of `rows`, and what remains of
    it is a row. If nothing remains, each element has an index of its own.

    Rows are counted along the axis before those that a row spans, or along the
    first that `dims` names. Indices are signed, and an element outside the
    memref reads as `fill`, by default zero.

    ```mlir
    func.func @embed(%table: memref<100x32xf16>, %words: memref<12xi32>,
                     %y: memref<12x32xf16>) {
      tile.grid () to () step () {
        %r = tile.load %words : memref<12xi32> -> tensor<12xi32>
        %v = tile.gather %table rows %r
          : memref<100x32xf16>, tensor<12xi32> -> tensor<12x32xf16>
        tile.store %v, %y : tensor<12x32xf16>, memref<12x32xf16>
      }
      return
    }
    ```
  }];
  let arguments = (ins Arg<Tile_MemRef, "", [MemRead]>:$source,
                       Variadic<Index>:$indices, Tile_IndexTile:$rows,
                       Optional<AnyType>:$fill,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let results = (outs Tile_Tensor:$result);
  let assemblyFormat = [{
    $source `` custom<Window>($indices, $dims) `rows` $rows (`fill` $fill^)?
    attr-dict `:` type($source) `,` type($rows) `->` type($result)
    `` custom<FillType>(ref($fill), ref(type($source)), type($fill))
  }];
  let hasVerifier = 1;
}

def Tile_GatherCopyOp : Tile_IndexedOp<"gather_copy", [
    AttrSizedOperandSegments, AllElementTypesMatch<["source", "target"]>,
    DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "fills shared memory with the rows that an index tile names";
  let description = [{
    The same as `tile.gather` of a tile of the target's shape, followed by
    `tile.store`. Either form becomes `cp.async` where that is legal, and is
    pipelined if its rows are known before the loop.

    ```mlir
    !buffer = memref<12x32xf16, #tile.shared>
    func.func @stage_rows(%table: memref<100x32xf16>, %words: memref<12xi32>,
                          %y: memref<12x32xf16>) {
      tile.grid () to () step () {
        %r = tile.load %words : memref<12xi32> -> tensor<12xi32>
        %s = tile.alloc : !buffer
        tile.gather_copy %table rows %r to %s
          : memref<100x32xf16>, tensor<12xi32> to !buffer
        tile.copy %s to %y : !buffer to memref<12x32xf16>
      }
      return
    }
    ```
  }];
  let arguments = (ins Arg<Tile_MemRef, "", [MemRead]>:$source,
                       Variadic<Index>:$indices, Tile_IndexTile:$rows,
                       Arg<Tile_SharedMemRef, "", [MemWrite]>:$target,
                       Optional<AnyType>:$fill,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_LayoutAttr>:$layout,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let assemblyFormat = [{
    $source `` custom<Window>($indices, $dims) `rows` $rows `to` $target
    (`fill` $fill^)? attr-dict
    `:` type($source) `,` type($rows) `to` type($target)
    `` custom<FillType>(ref($fill), ref(type($source)), type($fill))
  }];
  let hasVerifier = 1;
}

def Tile_ScatterOp : Tile_IndexedOp<"scatter", [
    AllElementTypesMatch<["value", "target"]>]> {
  let summary = "writes rows where an index tile says";
  let description = [{
    The inverse of `tile.gather`. An element outside the memref is dropped, so
    an index of -1 masks its row. No element may be written twice; `tile.atomic`
    allows that.

    ```mlir
    func.func @spread(%x: memref<4x8xf32>, %y: memref<10x8xf32>) {
      tile.grid () to () step () {
        %v = tile.load %x : memref<4x8xf32> -> tensor<4x8xf32>
        %r = arith.constant dense<[7, -1, 0, 3]> : tensor<4xi32>
        tile.scatter %v, %y rows %r
          : tensor<4x8xf32>, memref<10x8xf32>, tensor<4xi32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tensor:$value,
                       Arg<Tile_MemRef, "", [MemWrite]>:$target,
                       Variadic<Index>:$indices, Tile_IndexTile:$rows,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let assemblyFormat = [{
    $value `,` $target `` custom<Window>($indices, $dims) `rows` $rows attr-dict
    `:` type($value) `,` type($target) `,` type($rows)
  }];
  let hasVerifier = 1;
}

def Tile_AtomicOp : Tile_IndexedOp<"atomic", [AttrSizedOperandSegments]> {
  let summary = "combines a tile into memory, each element atomically";
  let description = [{
    Addresses memory as `tile.store` does, or with `rows` as `tile.scatter`.
    Values are first converted to the memref's type, as by `tile.copy`; that
    type has at least 16 bits. Combiners are those of `tile.reduce`.

    Rows may repeat, and a grid's iterations may update the same element if all
    use one combiner and none reads or stores it. The order is unspecified. An
    f32 sum in global memory may flush subnormal numbers to zero.

    ```mlir
    func.func @histogram(%x: memref<512xi8>, %counts: memref<128xi32>) {
      tile.grid (%i) to (512) step (256) {
        %bins = tile.load %x[%i] : memref<512xi8> -> tensor<256xi8>
        %ones = arith.constant dense<1> : tensor<256xi32>
        tile.atomic <add> %ones, %counts rows %bins
          : tensor<256xi32>, memref<128xi32>, tensor<256xi8>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_CombinerAttr:$combiner, Tile_Tensor:$value,
                       Arg<Tile_MemRef, "", [MemRead, MemWrite]>:$target,
                       Variadic<Index>:$indices, Optional<Tile_IndexTile>:$rows,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let assemblyFormat = [{
    $combiner $value `,` $target `` custom<Window>($indices, $dims)
    (`rows` $rows^)? attr-dict
    `:` type($value) `,` type($target) (`,` type($rows)^)?
  }];
  let hasVerifier = 1;
  // Stored bytecode fixes the op's properties, so this flag is not among them.
  let extraClassDeclaration = [{
    TileWindow getWindow();
    bool getStaged() { return (*this)->hasAttr(kStagedAttr); }
    void setStaged(bool staged);
  }];
}

def Tile_AtomicRMWOp : Tile_IndexedOp<"atomic_rmw", [
    AttrSizedOperandSegments, AllTypesMatch<["value", "result"]>,
    AllElementTypesMatch<["value", "target"]>,
    OptionalTypesMatchWith<"expected has the value's type", "value", "expected",
                           "$_self">]> {
  let summary = "updates memory atomically, and returns what it held";
  let description = [{
    Addresses memory as `tile.atomic` does. With a combiner it combines the
    value into memory, and without one it stores it. With `expected` it stores
    only where memory has those bits. An element outside the memref gives zero.

    With `order release`, all that the iteration did before is visible to one
    that reads the update with `order acquire`, from then on. `acq_rel` is both,
    and the default, `relaxed`, is neither. An iteration may wait only for one
    that it knows to have started, such as the holder of a lock.

    ```mlir
    func.func @tickets(%next: memref<i32>, %y: memref<i32>) {
      tile.grid () to () step () {
        %one = arith.constant dense<1> : tensor<i32>
        %mine = tile.atomic_rmw <add> %one, %next order acq_rel
          : tensor<i32>, memref<i32>
        tile.store %mine, %y : tensor<i32>, memref<i32>
      }
      return
    }
    ```
  }];
  let arguments = (ins OptionalAttr<Tile_CombinerAttr>:$combiner,
                       Tile_Tensor:$value,
                       Arg<Tile_MemRef, "", [MemRead, MemWrite]>:$target,
                       Variadic<Index>:$indices, Optional<Tile_IndexTile>:$rows,
                       Optional<Tile_Tensor>:$expected,
                       DefaultValuedAttr<Tile_MemoryOrderAttr,
                                         "::tile::MemoryOrder::Relaxed">:$order,
                       OptionalAttr<DenseI64ArrayAttr>:$dims,
                       OptionalAttr<Tile_AccessAttr>:$access);
  let results = (outs Tile_Tensor:$result);
  let assemblyFormat = [{
    `` custom<OptionalCombiner>($combiner)
    $value `,` $target `` custom<Window>($indices, $dims)
    (`rows` $rows^)? (`expected` $expected^)? (`order` $order^)? attr-dict
    `:` type($value) `,` type($target) (`,` type($rows)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    TileWindow getWindow();
    bool acquires() {
      return getOrder() == MemoryOrder::Acquire ||
             getOrder() == MemoryOrder::AcqRel;
    }
    bool releases() { return getOrder() >= MemoryOrder::Release; }
  }];
}

#endif // TILE_DIALECT_TILE_IR_TILEINDEXEDOPS_TD
