//===- ScheduleOps.td - The ops in which passes write a schedule ----------===//

#ifndef TILE_DIALECT_TILEGPU_IR_SCHEDULEOPS_TD
#define TILE_DIALECT_TILEGPU_IR_SCHEDULEOPS_TD

include "tile/Dialect/TileGPU/IR/TileGPUDialect.td"

def TileGPU_LaunchOp : TileGPU_Op<"launch", [
    RecursiveMemoryEffects, SingleBlock, NoTerminator, Tile_RunsOnDevice]> {
  let summary = "what each block of one kernel does";
  let description = [{
    A `tile.grid` inside it stands for this block's share of the iterations:
    one, or many if the launch is `persistent`. `warps` share each iteration's
    tiles, and `added_warps` follow them. With `cluster_size` above one, the
    blocks of a cluster take neighbouring tiles along `cluster_dim`.

    Distributing the grid sets `blocks`, and puts the region's arguments to
    use: the block's index, and the number of blocks.

    ```mlir
    tile_gpu.launch warps 4 {
    ^bb0(%block: index, %blocks: index):
      tile.grid (%i) to (%n) step (128) {
      }
    }
    ```
  }];
  let arguments = (ins Optional<Index>:$blocks, I64Attr:$warps,
                       DefaultValuedAttr<I64Attr, "0">:$added_warps,
                       DefaultValuedAttr<I64Attr, "0">:$shared_bytes,
                       DefaultValuedAttr<I64Attr, "1">:$cluster_size,
                       DefaultValuedAttr<I64Attr, "0">:$cluster_dim,
                       DefaultValuedAttr<I64Attr, "1">:$blocks_per_sm,
                       UnitAttr:$persistent);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "int64_t":$warps)>];
  let assemblyFormat = [{
    (`blocks` $blocks^)? `warps` $warps attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getThreads() {
      return static_cast<int64_t>(getWarps() + getAddedWarps()) * kWarpSize;
    }
  }];
}

def TileGPU_RolesOp : TileGPU_Op<"roles", [
    RecursiveMemoryEffects, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "gives each group of warps its own work";
  let description = [{
    The regions run concurrently, each on the next `warps` warps of the block.
    If `registers` is given, each role's threads first trade up or down to that
    many. Barriers inside a role involve only its warps.

    ```mlir
    tile_gpu.roles warps [8, 4] registers [232, 40] {
    }, {
    }
    ```
  }];
  let arguments = (ins DenseI64ArrayAttr:$warps,
                       OptionalAttr<DenseI64ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat = [{
    `warps` $warps (`registers` $registers^)? $roles attr-dict
  }];
  let hasVerifier = 1;
}

def TileGPU_SingleThreadOp : TileGPU_Op<"single_thread", [
    RecursiveMemoryEffects, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "runs a region on one thread of one warp";
  let description = [{
    It is the same thread each time.

    ```mlir
    tile_gpu.single_thread warp 8 {
    }
    ```
  }];
  let arguments = (ins I64Attr:$warp);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`warp` $warp $region attr-dict";
}

def TileGPU_OnWarpsOp : TileGPU_Op<"on_warps", [
    RecursiveMemoryEffects, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "runs a region on some neighbouring warps of a role";
  let description = [{
    The tiles in the region are laid out over its `count` warps. No barrier may
    stand in it.

    ```mlir
    tile_gpu.on_warps 8 count 2 {
    }
    ```
  }];
  let arguments = (ins I64Attr:$first, I64Attr:$count);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$first `count` $count $region attr-dict";
}

def TileGPU_SlotOp : TileGPU_Op<"slot", [
    Pure, ViewLikeOpInterface, AllTypesMatch<["ring", "result"]>]> {
  let summary = "one buffer of a ring";
  let description = [{
    The buffers are `stride` bytes apart. The pass that makes a ring also
    orders all accesses to it, so the barrier
    pass takes them to be in no conflict with each other.

    ```mlir
    %ring = tile.alloc slots 3 : memref<128x32xf16, #tile.shared>
    %buffer = tile_gpu.slot %ring[%i] stride 8192
      : memref<128x32xf16, #tile.shared>
    ```
  }];
  let arguments = (ins Tile_SharedMemRef:$ring, I32:$index,
                       I64Attr:$stride);
  let results = (outs Tile_SharedMemRef:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$ring, "::mlir::Value":$index)>];
  let assemblyFormat = [{
    $ring `[` $index `]` `stride` $stride attr-dict `:` type($result)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getRing(); }
  }];
}

def TileGPU_BarrierOp : TileGPU_Op<"barrier"> {
  let summary = "orders memory accesses among warps";
  let description = [{
    Hardware barrier `id` holds `warps` warps until all have come. With
    `proxy_fence`, what they wrote to shared memory also becomes visible to TMA
    and the tensor cores. `global_fence` extends that to global memory, and has
    to wait for every access in flight.

    ```mlir
    tile_gpu.barrier id 0 warps 4
    ```
  }];
  let arguments = (ins I64Attr:$id, I64Attr:$warps, UnitAttr:$proxy_fence,
                       UnitAttr:$global_fence);
  let assemblyFormat = "`id` $id `warps` $warps attr-dict";
}

def TileGPU_ProxyFenceOp : TileGPU_Op<"proxy_fence"> {
  let summary = "orders a thread's accesses to shared memory before those of TMA";
  let description = [{
    It stands in a branch that reads a slot, so that a later `tile_gpu.release`
    needs no fence when the branch is not taken. After a `tile_gpu.receive` it
    shows the tensor cores what `cp.async` has brought.

    ```mlir
    tile_gpu.proxy_fence
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def TileGPU_BlockSyncOp : TileGPU_Op<"block_sync"> {
  let summary = "a barrier for all roles, or for a whole cluster";
  let description = [{
    It publishes the channels that have been made so far. Across a cluster it
    orders no other memory.

    ```mlir
    tile_gpu.block_sync {cluster}
    ```
  }];
  let arguments = (ins UnitAttr:$cluster);
  let assemblyFormat = "attr-dict";
}

def TileGPU_AllGatherOp : TileGPU_Op<"all_gather"> {
  let summary = "shows each block of a cluster what the others have stored";
  let description = [{
    Each buffer is dense, and has a slice of whole words for each block along
    its first axis. A block has written the slice of its rank, and gets the
    others. Every block runs the op exactly once, and nothing else may use the
    buffers' bytes. The words that arrive count towards an mbarrier at `offset`.

    ```mlir
    tile_gpu.all_gather %tops, %totals
      : memref<8x1xf32, #tile.shared>, memref<8x1xf32, #tile.shared>
    ```
  }];
  let arguments = (ins Arg<Variadic<Tile_SharedMemRef>, "",
                           [MemRead, MemWrite]>:$buffers,
                       OptionalAttr<I64Attr>:$offset);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
}

def TileGPU_AwaitLaunchesOp : TileGPU_Op<"await_launches"> {
  let summary = "waits until the previous launch is complete and visible";
  let description = [{
    A kernel that holds this op may be started early.

    ```mlir
    tile_gpu.await_launches
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def TileGPU_CommitCopiesOp : TileGPU_Op<"commit_copies"> {
  let summary = "closes a group of `cp.async` copies";
  let description = [{
    A group may be empty.

    ```mlir
    tile_gpu.commit_copies
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def TileGPU_AwaitCopiesOp : TileGPU_Op<"await_copies"> {
  let summary = "waits for all but the newest groups of `cp.async` copies";
  let description = [{
    Each thread waits for its own copies; a barrier shows them to the others.

    ```mlir
    tile_gpu.await_copies pending 1
    ```
  }];
  let arguments = (ins I64Attr:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

def TileGPU_AwaitGemmsOp : TileGPU_Op<"await_gemms"> {
  let summary = "waits for all but the newest products in flight";
  let description = [{
    The result of a gemm marked `in_flight` may only be another's accumulator,
    until it has passed through this op.

    ```mlir
    %done = tile_gpu.await_gemms pending 0 for %sum : tensor<64x64xf32>
    ```
  }];
  let arguments = (ins Variadic<Tile_Tensor>:$values, I64Attr:$pending);
  let results = (outs Variadic<Tile_Tensor>:$results);
  let assemblyFormat = [{
    `pending` $pending (`for` $values^ `:` type($values))? attr-dict
    `` custom<SameTypes>(ref(type($values)), type($results))
  }];
}

def TileGPU_AllFiniteOp : TileGPU_Op<"all_finite"> {
  let summary = "whether a tile holds no infinity and no NaN";
  let description = [{
    Each group of `warps` warps must hold the whole tile. It votes by itself,
    and so does not wait for the other groups.

    ```mlir
    %finite = tile_gpu.all_finite %values warps 4 : tensor<128x64xbf16, #registers>
    ```
  }];
  let arguments = (ins StaticShapeTensorOf<[AnyFloat]>:$source, I64Attr:$warps);
  let results = (outs I1:$result);
  let assemblyFormat = "$source `warps` $warps attr-dict `:` type($source)";
}

def TileGPU_FirstAttemptOp : TileGPU_Op<"first_attempt", [Pure]> {
  let summary = "whether the block may assume that masks hide only finite values";
  let description = [{
    `--tile-retry-blocks` replaces it. A block whose assumption was wrong does
    all its tiles again.

    ```mlir
    %optimistic = tile_gpu.first_attempt
    ```
  }];
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def TileGPU_ExpectFiniteOp : TileGPU_Op<"expect_finite"> {
  let summary = "notes whether a tile holds an infinity or a NaN";
  let description = [{
    Each thread remembers that of its own elements, and waits for no other.

    ```mlir
    tile_gpu.expect_finite %sum : tensor<128x64xf32, #registers>
    ```
  }];
  let arguments = (ins StaticShapeTensorOf<[AnyFloat]>:$source);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def TileGPU_MustRetryOp : TileGPU_Op<"must_retry"> {
  let summary = "whether any `tile_gpu.expect_finite` of the block was let down";
  let description = [{
    It is a barrier for all roles. If it is true, the warp's TMA stores have
    also arrived, so that their memory may be written again. With an `offset`,
    both blocks of a pair get the same answer, through the word of shared memory
    there.

    ```mlir
    %again = tile_gpu.must_retry
    ```
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset);
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

class TileGPU_TurnOp<string mnemonic> : TileGPU_Op<mnemonic> {
  let arguments = (ins I64Attr:$groups, UnitAttr:$outermost);
  let assemblyFormat = "`groups` $groups attr-dict";
}

def TileGPU_TakeTurnOp : TileGPU_TurnOp<"take_turn"> {
  let summary = "waits until the previous warpgroup has passed the turn on";
  let description = [{
    The block's first `groups` warpgroups form a ring. Turns order no memory:
    they keep one group's products from delaying another's. The `outermost` one
    ends the ring, and only the first group takes it.

    ```mlir
    tile_gpu.take_turn groups 2
    ```
  }];
}

def TileGPU_PassTurnOp : TileGPU_TurnOp<"pass_turn"> {
  let summary = "lets the next warpgroup take its turn";
  let description = [{
    The `outermost` one starts the ring, and only the last group passes it.

    ```mlir
    tile_gpu.pass_turn groups 2 {outermost}
    ```
  }];
}

def TileGPU_LocateOp : TileGPU_Op<"locate", [Pure, ViewLikeOpInterface]> {
  let summary = "one tile of a view, with its maps composed";
  let description = [{
    The result has the tile's shape, and its `#tile.located` says where each
    element lies in `source`.

    ```mlir
    %tile = tile_gpu.locate %x[%i] : memref<8xf32> -> memref<4xf32, #tile.located<
      position = affine_map<(d0)[s0] -> (d0 * 2 + s0)>,
      guards = affine_map<(d0)[s0] -> (d0 * 2 + s0, 8)>,
      index_bits = 32, offset_bits = 32>>
    ```
  }];
  let arguments = (ins Tile_MemRef:$source, Variadic<Index>:$symbols);
  let results = (outs Tile_MemRef:$result);
  let assemblyFormat = [{
    $source `[` $symbols `]` attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

def TileGPU_InBoundsOp : TileGPU_Op<"in_bounds", [Pure]> {
  let summary = "whether a tile lies wholly inside a memref";
  let description = [{
    The tile spans `extents` from `indices`. Only the axes that `access` guards
    are checked.

    ```mlir
    %inside = tile_gpu.in_bounds %a[%i, %k] extents [128, 32]
      {access = #tile.access<dim = 1, width = 8, above = [0, 1]>}
      : memref<?x?xf16>
    ```
  }];
  let arguments = (ins Tile_MemRef:$memref, Variadic<Index>:$indices,
                       DenseI64ArrayAttr:$extents, Tile_AccessAttr:$access);
  let results = (outs I1:$result);
  let assemblyFormat = [{
    $memref `[` $indices `]` `extents` $extents attr-dict `:` type($memref)
  }];
}

def TileGPU_ChannelOp : TileGPU_Op<"channel"> {
  let summary = "mbarriers that hand slots from a producer to consumers";
  let description = [{
    Each slot has a "full" and an "empty" barrier, at `offset` in shared
    memory. A slot is empty once `warps` warps in each of `blocks` blocks have
    released it. `tile_gpu.acquire`, `tile_gpu.receive` and `tile_gpu.release` each go
    round the slots in order, with a cursor of their own. A slot is full only
    once each of `copy_warps` warps has also run `tile_gpu.signal_copies`.

    A `pair` of blocks shares one thread that multiplies, in the first block.
    Copies and warps of both signal that block, and the tensor core both.

    With a `counter`, which starts at zero, each slot holds the number of a tile.

    ```mlir
    %channel = tile_gpu.channel slots 4 warps 8 blocks 1
    ```
  }];
  let arguments = (ins I64Attr:$slots, I64Attr:$warps, I64Attr:$blocks,
                       OptionalAttr<I64Attr>:$offset, UnitAttr:$pair,
                       DefaultValuedAttr<I64Attr, "0">:$copy_warps,
                       Optional<MemRefOf<[I64]>>:$counter);
  let results = (outs TileGPU_ChannelType:$result);
  let builders = [OpBuilder<(ins "int64_t":$slots, "int64_t":$warps,
                                 CArg<"int64_t", "1">:$blocks), [{
    build($_builder, $_state, $_builder.getType<ChannelType>(), slots, warps,
          blocks, /*offset=*/nullptr, /*pair=*/false, /*copy_warps=*/0,
          /*counter=*/nullptr);
  }]>];
  let assemblyFormat = [{
    `slots` $slots `warps` $warps `blocks` $blocks (`offset` $offset^)?
    (`counter` $counter^ `:` type($counter))? attr-dict
  }];
}

def TileGPU_NextTileOp : TileGPU_Op<"next_tile"> {
  let summary = "takes the block's next tile from the launch's queue";
  let description = [{
    Every role runs it after each tile, and gets the same number. In one role a
    thread of the warp `dealer` first draws that number from `counter`. The op is
    `alone` if a single thread runs it.

    ```mlir
    %number = tile_gpu.next_tile %channel, %counter {dealer = 8} : memref<i64>
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel,
                       MemRefOf<[I64]>:$counter, OptionalAttr<I64Attr>:$dealer,
                       UnitAttr:$alone);
  let results = (outs I64:$number);
  let assemblyFormat = "$channel `,` $counter attr-dict `:` type($counter)";
}

def TileGPU_AcquireOp : TileGPU_Op<"acquire"> {
  let summary = "waits for the next slot to be empty";
  let description = [{
    The slot is full once `tile_gpu.tma_load` has brought `bytes` bytes. One
    thread runs the op, or else whole warps, of which `leader` issues the loads.

    ```mlir
    %slot = tile_gpu.acquire %channel bytes 16384
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel, I64Attr:$bytes,
                       OptionalAttr<I64Attr>:$leader);
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$channel,
                                 "uint64_t":$bytes), [{
    build($_builder, $_state, type, channel, bytes, /*leader=*/nullptr);
  }]>];
  let results = (outs I32:$slot);
  let assemblyFormat = "$channel `bytes` $bytes attr-dict";
}

def TileGPU_SignalCopiesOp : TileGPU_Op<"signal_copies"> {
  let summary = "lets a slot wait for this warp's `cp.async` copies";
  let description = [{
    Each thread arrives on the slot's "full" barrier once the copies that it has
    started so far have landed. It does not wait for that.

    ```mlir
    tile_gpu.signal_copies %channel[%slot]
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel, I32:$slot);
  let assemblyFormat = "$channel `[` $slot `]` attr-dict";
}

def TileGPU_ReceiveOp : TileGPU_Op<"receive"> {
  let summary = "waits for the next slot to be full";
  let description = [{
    ```mlir
    %slot = tile_gpu.receive %channel
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel);
  let results = (outs I32:$slot);
  let assemblyFormat = "$channel attr-dict";
}

def TileGPU_ReleaseOp : TileGPU_Op<"release"> {
  let summary = "gives back the oldest slot that this warp holds";
  let description = [{
    With a condition that is false, it does nothing. With `after_gemms` the slot
    is empty only once every earlier `tile_gpu.tmem_gemm` has finished. It is
    also `alone` if only the thread that issues them runs it. With `proxy_fence`
    it first orders the warp's ordinary accesses before the TMA load that
    refills the slot.

    ```mlir
    tile_gpu.release %channel if %started
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel, Optional<I1>:$condition,
                       UnitAttr:$after_gemms, UnitAttr:$alone,
                       UnitAttr:$proxy_fence);
  let assemblyFormat = "$channel (`if` $condition^)? attr-dict";
}

def TileGPU_AwaitReleaseOp : TileGPU_Op<"await_release"> {
  let summary = "waits for the next slot to be released";
  let description = [{
    It serves a channel that carries no copies, and so has no use for its "full"
    barriers.

    ```mlir
    %slot = tile_gpu.await_release %channel
    ```
  }];
  let arguments = (ins TileGPU_ChannelType:$channel);
  let results = (outs I32:$slot);
  let assemblyFormat = "$channel attr-dict";
}

def TileGPU_TmaLoadOp : TileGPU_Op<"tma_load", [
    AttrSizedOperandSegments, DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "fills a buffer through a tensor map";
  let description = [{
    `coordinates` are in the order of the map's axes, and `box` is the part of
    the buffer that one instruction moves. The bytes count towards `slot` of
    the channel. With `multicast` N, each block of the cluster fetches one Nth
    of the rows for all of them.

    Through a `tile_gpu.im2col_map` it fills only the box at `corner` of the buffer,
    with the pixels that lie `taps` beyond those of the walk.

    ```mlir
    tile_gpu.tma_load %map[%k, %i] to %buffer box [128, 64] signal %channel[%slot]
      : memref<128x64xf16, #tile.shared<#rows>>
    ```
  }];
  let arguments = (ins Arg<TileGPU_TensorMapType, "", [MemRead]>:$map,
                       Variadic<Index>:$coordinates,
                       Arg<Tile_SharedMemRef, "", [MemWrite]>:$buffer,
                       DenseI64ArrayAttr:$box,
                       TileGPU_ChannelType:$channel, I32:$slot,
                       Variadic<Index>:$taps, Variadic<Index>:$corner,
                       DefaultValuedAttr<I64Attr, "1">:$multicast);
  let assemblyFormat = [{
    $map `[` $coordinates `]` (`taps` `[` $taps^ `]`)?
    `to` $buffer (`[` $corner^ `]`)? `box` $box
    `signal` $channel `[` $slot `]` attr-dict `:` type($buffer)
  }];
}

def TileGPU_TmaStoreOp : TileGPU_Op<"tma_store", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<Tile_AsyncOpInterface>]> {
  let summary = "starts writing a buffer out through a tensor map";
  let description = [{
    Each warp sends the boxes in which the layout `writers` gives it elements,
    and which it has just written, as one group; nothing else in the launch may
    touch that part of global memory. Without `writers`, a single thread sends
    the whole buffer and waits until it has arrived. With `adds`, each element
    is added to memory atomically, and other sums may go to the same place.

    ```mlir
    tile_gpu.tma_store %buffer box [16, 64] to %map[%j, %i] {writers = #registers}
      : memref<128x64xf16, #tile.shared<#rows>>
    ```
  }];
  let arguments = (ins Tile_SharedMemRef:$buffer, DenseI64ArrayAttr:$box,
                       TileGPU_TensorMapType:$map, Variadic<Index>:$coordinates,
                       OptionalAttr<Tile_LayoutAttr>:$writers, UnitAttr:$adds);
  let assemblyFormat = [{
    $buffer `box` $box `to` $map `[` $coordinates `]` attr-dict
    `:` type($buffer)
  }];
}

def TileGPU_AwaitStoresOp : TileGPU_Op<"await_stores"> {
  let summary = "waits for all but the warp's newest groups of TMA stores";
  let description = [{
    It waits only until they have read their buffers.

    ```mlir
    tile_gpu.await_stores pending 1
    ```
  }];
  let arguments = (ins I64Attr:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

#endif // TILE_DIALECT_TILEGPU_IR_SCHEDULEOPS_TD
