//===- TmemOps.td - Tensor memory, once it is placed ----------------------===//

#ifndef TILE_DIALECT_TILEGPU_IR_TMEMOPS_TD
#define TILE_DIALECT_TILEGPU_IR_TMEMOPS_TD

include "tile/Dialect/TileGPU/IR/TileGPUDialect.td"

def TileGPU_ReserveTmemOp : TileGPU_Op<"reserve_tmem"> {
  let summary = "takes the block's columns of tensor memory";
  let description = [{
    All warps run it, and get the first column's address, which `mailbox` also
    holds from then on. Products are awaited through `channel`. The blocks of a
    `pair` take the same columns, together.

    ```mlir
    %base = tile_gpu.reserve_tmem %mailbox, %channel columns 128
      : memref<1xi32, #tile.shared>
    ```
  }];
  let arguments = (ins Arg<Tile_SharedMemRef, "", [MemWrite]>:$mailbox,
                       TileGPU_ChannelType:$channel, I64Attr:$columns,
                       UnitAttr:$pair);
  let results = (outs I32:$address);
  let assemblyFormat = [{
    $mailbox `,` $channel `columns` $columns attr-dict `:` type($mailbox)
  }];
}

def TileGPU_FreeTmemOp : TileGPU_Op<"free_tmem", [MemoryEffects<[MemWrite]>]> {
  let summary = "gives back the block's columns of tensor memory";
  let description = [{
    In a `pair` all warps run it, and it first waits for those of both blocks.

    ```mlir
    tile_gpu.free_tmem %mailbox columns 128 : memref<1xi32, #tile.shared>
    ```
  }];
  let arguments = (ins Arg<Tile_SharedMemRef, "", [MemRead]>:$mailbox,
                       I64Attr:$columns, UnitAttr:$pair);
  let assemblyFormat = [{
    $mailbox `columns` $columns attr-dict `:` type($mailbox)
  }];
}

def TileGPU_TmemGemmOp : TileGPU_Op<"tmem_gemm", [
    AttrSizedOperandSegments, MemoryEffects<[MemWrite]>,
    Tile_ProductOpInterface, DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "starts a product into tensor memory";
  let description = [{
    The accumulator starts at `address`, in a buffer of that `layout` and
    `element` type. One thread of the first warp issues the instructions, unless
    the op is `alone`: then a single thread runs it, and that one does.

    A is either a shared tile, or a view of type `a_type` at `a_address`, in a
    buffer of tensor memory with `a_layout`. If `layout` spans two blocks, each
    supplies its own rows of A and half of B. `datapath` is the program's pin.

    ```mlir
    tile_gpu.tmem_gemm %a, %b, %address instruction [128, 64, 16] element f32
      {layout = #columns} : !b_tile, !a_tile
    ```
  }];
  let arguments = (ins Arg<Optional<Tile_SharedMemRef>, "", [MemRead]>:$a,
                       Optional<I32>:$a_address,
                       Arg<Tile_SharedMemRef, "", [MemRead]>:$b, I32:$address,
                       Tile_LayoutAttr:$layout, TypeAttr:$element,
                       DenseI64ArrayAttr:$instruction, UnitAttr:$transpose_a,
                       UnitAttr:$transpose_b, UnitAttr:$clear,
                       UnitAttr:$alone, OptionalAttr<TypeAttr>:$a_type,
                       OptionalAttr<Tile_LayoutAttr>:$a_layout,
                       OptionalAttr<Tile_DatapathAttr>:$datapath);
  let assemblyFormat = [{
    (`tmem` $a_address^)? ($a^)? `,` $b `,` $address `instruction` $instruction
    `element` $element attr-dict `:` type($b) (`,` type($a)^)?
  }];
}

def TileGPU_AwaitTmemGemmsOp : TileGPU_Op<"await_tmem_gemms"> {
  let summary = "waits for all but the newest `tile_gpu.tmem_gemm`s";
  let description = [{
    After each product the warps release a slot of `channel`, `after_gemms`. This
    waits for the release that came before the last `pending`, if there was one.

    ```mlir
    tile_gpu.await_tmem_gemms %channel pending 1
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel, I64Attr:$pending);
  let assemblyFormat = "$channel `pending` $pending attr-dict";
}

def TileGPU_TmemLoadOp : TileGPU_Op<"tmem_load"> {
  let summary = "reads tensor memory into registers";
  let description = [{
    The tile starts at `address`, in a buffer of that `layout`. Each warp reads
    its own lanes, and waits for them.

    ```mlir
    %sum = tile_gpu.tmem_load %address {layout = #columns}
      : tensor<128x64xf32, #registers>
    ```
  }];
  let arguments = (ins I32:$address, Tile_LayoutAttr:$layout);
  let results = (outs Tile_Tensor:$result);
  let assemblyFormat = "$address attr-dict `:` type($result)";
}

def TileGPU_TmemStoreOp : TileGPU_Op<"tmem_store"> {
  let summary = "writes registers to tensor memory";
  let description = [{
    The reverse of `tile_gpu.tmem_load`.

    ```mlir
    tile_gpu.tmem_store %sum, %address {layout = #columns}
      : tensor<128x64xf32, #registers>
    ```
  }];
  let arguments = (ins Tile_Tensor:$value, I32:$address,
                       Tile_LayoutAttr:$layout);
  let assemblyFormat = "$value `,` $address attr-dict `:` type($value)";
}

#endif // TILE_DIALECT_TILEGPU_IR_TMEMOPS_TD
