//===- Passes.td - The passes that decide how a program runs --------------===//

#ifndef TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_TD
#define TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class TileGPU_Pass<string flag> : PassBase<flag, "::tile::PhasePass"> {
  let dependentDialects = ["::tile::TileGPUDialect"];
}

//===--- Dispatch ---------------------------------------------------------===//

def PackNibblesPass : TileGPU_Pass<"tile-pack-nibbles"> {
  let summary = "Rewrites i4 in terms of bytes";
  let description = [{
    A grid sees each memref of i4 as its `tile_gpu.bytes`, so copies move bytes by
    any instruction. A load becomes one of bytes and a `tile_gpu.unpack`, which takes
    in a conversion that follows it. No later pass meets i4.
  }];
}

def ShareLoopsPass : TileGPU_Pass<"tile-share-loops"> {
  let summary = "Shares a grid's loops among the blocks of a cluster";
  let description = [{
    Applies to a grid with `tile.cluster`, from sm_90 on. Each block runs one
    range of every loop. The blocks exchange a loop's state through distributed
    shared memory, and all join it in the same order. Only the first block
    writes what the grid writes outside its loops.
  }];
}

def KeepTilesPass : TileGPU_Pass<"tile-keep-tiles"> {
  let summary = "Keeps the tiles that a later loop would read again";
  let description = [{
    Loops of few trips are unrolled, and their tiles stay in registers. A longer
    one leaves its first tiles in shared memory. The others are read again, from
    the end if the trips are independent, because L2 still holds that.
  }];
}

def SwapProductsPass : TileGPU_Pass<"tile-swap-products"> {
  let summary = "Computes a product with few rows as its transpose";
  let description = [{
    Tensor cores need many rows, but few columns. Applies where the transposed
    shape suits them better, or where `tile.swap` says so. The accumulator, what
    loops carry with it, and the arithmetic on it in the product's loop are
    transposed too, so that the loop moves no data.
  }];
}

def ChooseStagesPass : TileGPU_Pass<"tile-choose-stages"> {
  let summary = "Gives a depth to the loops that load and ask for none";
  let description = [{
    Applies to an innermost loop that reads global memory in each iteration,
    unless it or a loop around it has `tile.stages`.
  }];
}

def MakeVariantsPass : TileGPU_Pass<"tile-make-variants"> {
  let summary = "Copies each program for the facts that make it fast";
  let description = [{
    The first variant needs aligned arguments and sizes that fit in 32 bits,
    the next ones less, and the last only what the program states and what its
    pinned instructions need. In between, inputs or outputs may be odd, and each
    by itself: its accesses branch on a test that the host makes, unless it is
    repacked. An argument whose elements move one at a time may always be odd.
  }];
}

def SplitReductionsPass : TileGPU_Pass<"tile-split-reductions"> {
  let summary = "Shares a long sum of products among blocks";
  let description = [{
    Cuts a loop into the parts that its `tile.split` asks for. Where that is
    left open, it shares the loops of the tiles that do not fill a wave, as
    static sizes or each launch decide. One grid writes each part's state to
    workspace. A second adds them, or joins them as a `tile.merge` says, in a
    fixed order. It runs the rest of the body, on smaller tiles if that is
    elementwise, or in parts if it is a loop of independent iterations.
    A loop that cannot be split stays whole.
  }];
}

def RepackOperandsPass : TileGPU_Pass<"tile-repack-operands"> {
  let summary = "Copies operands with awkward rows into aligned workspace";
  let description = [{
    Rows that do not start on multiples of 16 bytes rule out TMA and wide
    `cp.async`, and tensor cores read 8-bit and tf32 operands only along K. If
    a grid reads such an operand several times, a launch before it copies the
    operand once into rows that suit.
  }];
}

def DispatchPass : TileGPU_Pass<"tile-dispatch"> {
  let summary = "Chooses the warps, and each product's instruction";
  let description = [{
    Wraps each grid in a `tile_gpu.launch`. Each family of instructions is legal or
    says why not, and the fastest legal one is recorded as `via`. Copies that
    can only go through registers become loads and stores. An operand with odd
    rows gets a buffer whose rows are as odd, which `cp.async` can fill.

    A masked product becomes a plain one with zeros for what is hidden. Where
    the mask may hide anything and B is not finite, the same instructions run
    on a finite copy of B, and the other visible terms are added apart.
  }];
}

//===--- Transfers --------------------------------------------------------===//

def BufferOperandsPass : TileGPU_Pass<"tile-buffer-operands"> {
  let summary = "Loads the values that a loop multiplies into shared buffers";
  let description = [{
    The load becomes a copy, which can use TMA and run ahead. A product reads
    the buffer itself, also through transposes and through extensions that
    change no result. Other users load the value back from the buffer.
  }];
}

def UnrollFillsPass : TileGPU_Pass<"tile-unroll-fills"> {
  let summary = "Puts the copies that fill a buffer in parts at constant places";
  let description = [{
    Unrolls a short loop over the parts, and folds subviews of the buffer into
    indices. The parts can then run ahead together.
  }];
}

def StageStoresPass : TileGPU_Pass<"tile-stage-stores"> {
  let summary = "Sends stores and atomic sums out through shared memory and TMA";
  let description = [{
    Each warp writes and sends its own boxes, a chunk of the tile at a time, so
    no warp waits for another and the stores overlap the next tile.
  }];
}

def PrefetchLoadsPass : TileGPU_Pass<"tile-prefetch-loads"> {
  let summary = "Routes a pipelined loop's loads through shared memory";
  let description = [{
    A load of a tile, a vector or a scalar becomes a copy into a buffer and a
    load from there, so that it runs ahead with the loop's other copies. A load
    that `cp.async` cannot do, or that gives an address, stays as it is.
  }];
}

def PredicateTailsPass : TileGPU_Pass<"tile-predicate-tails"> {
  let summary = "Settles each access's instruction, width and guards";
  let description = [{
    A copy becomes `cp.async` if it can move 4, 8 or 16 bytes at a time and
    fills with zeros, and otherwise a load and a store.
  }];
}

def PlanIndexedAccessesPass : TileGPU_Pass<"tile-plan-indexed-accesses"> {
  let summary = "Settles the width and guards of gathers, scatters and atomics";
  let description = [{
    A gather that is only stored to shared memory becomes a `tile.gather_copy`,
    if `cp.async` can do it.
  }];
}

def PeelInteriorPass : TileGPU_Pass<"tile-peel-interior"> {
  let summary = "Gives interior tiles a path without guards";
  let description = [{
    An innermost loop first runs a copy of its body that has no guards, for as
    long as all its tiles lie inside. Other accesses branch on the same test.
  }];
}

//===--- Layouts ----------------------------------------------------------===//

def InferLayoutsPass : TileGPU_Pass<"tile-infer-layouts"> {
  let summary = "Gives each register tile a layout";
  let description = [{
    Starts from pins, accumulators, operands and coalesced global accesses, in
    that order, and spreads each choice through the ops that relate layouts.
    Cheap values are recomputed for each use, and other conflicts get a
    `tile.convert_layout`.
  }];
}

def SplitGemmsPass : TileGPU_Pass<"tile-split-gemms"> {
  let summary = "Feeds products from registers, a slice of K at a time";
  let description = [{
    `mma.sync` and FMA take their operands in registers. Each slice is loaded or
    converted in the layout that the instruction needs.
  }];
}

def MaterializeScratchPass : TileGPU_Pass<"tile-materialize-scratch"> {
  let summary = "Routes what crosses warps through shared memory";
  let description = [{
    Splits reductions that cross warps, and turns each conversion or slice that
    registers and shuffles cannot do into stores and loads, in several rounds
    if shared memory is short.
  }];
}

def AssignBufferLayoutsPass : TileGPU_Pass<"tile-assign-buffer-layouts"> {
  let summary = "Gives each shared buffer a layout";
  let description = [{
    Among swizzled and padded layouts, takes the one whose accesses need the
    fewest instructions and bank cycles.
  }];
}

//===--- Schedule ---------------------------------------------------------===//

def PairProductsPass : TileGPU_Pass<"tile-pair-products"> {
  let summary = "Lets two blocks share each tcgen05 instruction";
  let description = [{
    Applies where neighbouring tiles multiply by the same B, in a loop that does
    nothing else. Each block then loads and keeps only half of B.
  }];
}

def SpecializeWarpsPass : TileGPU_Pass<"tile-specialize-warps"> {
  let summary = "Gives copies to a producer, and pairs blocks";
  let description = [{
    The producer fills rings of buffers ahead of the warps that compute, by TMA
    and `cp.async`. All rings share one budget. They have the depth that
    `tile.stages` asks for, less if that does not fit, or more where memory is
    spare.
    Blocks that read the same tiles form clusters and fetch them once.
  }];
}

def PipelineLoopsPass : TileGPU_Pass<"tile-pipeline-loops"> {
  let summary = "Runs a loop's copies ahead, into rings of buffers";
  let description = [{
    Applies to loops with `tile.stages`. A copy that cannot run ahead stays
    where it is, and a ring that does not fit in shared memory gets fewer
    slots. The first operands of the next iteration's products are loaded
    before the last product of this one. Loads into registers start an
    iteration early, and those that give a copy's address one before the copy.
  }];
}

def AwaitCopiesPass : TileGPU_Pass<"tile-await-copies"> {
  let summary = "Waits for the `cp.async` copies outside pipelines";
  let description = [{
    Neighbouring copies share one wait, as late as their data allows.
  }];
}

def SplitBarriersPass : TileGPU_Pass<"tile-split-barriers"> {
  let summary = "Lets warpgroups exchange an operand without keeping in step";
  let description = [{
    A buffer that a loop stores to and then multiplies gets two channels, in
    place of two barriers.
  }];
}

def ScheduleProductsPass : TileGPU_Pass<"tile-schedule-products"> {
  let summary = "Overlaps each wgmma or tcgen05 product with the work around it";
  let description = [{
    Builds the dependence graph of each block that starts products, and searches
    for the order that a model of the multiprocessor runs fastest, within the
    budget of registers. In a loop, ops may also move to the next iteration, and
    warpgroups may take turns. Waits follow from the graph's edges.
  }];
}

def SpecializeProductsPass : TileGPU_Pass<"tile-specialize-products"> {
  let summary = "Gives tcgen05 products a warp of their own";
  let description = [{
    The new warp runs the grid's control flow with only the products. Columns of
    tensor memory, and operands that the consumers write, pass between the two
    through mbarriers. If a tile's products need nothing from the consumers,
    tiles take turns between two copies of the accumulators.
  }];
}

def OverlapLaunchesPass : TileGPU_Pass<"tile-overlap-launches"> {
  let summary = "Lets each launch set up while the last one's writes drain";
  let description = [{
    From sm_90 on. A launch sets up its blocks as soon as those of the one
    before it have ended, and then waits until their writes are visible. If it
    started sooner, its blocks would crowd on the first multiprocessors to come
    free.
  }];
}

def OrderTmemPass : TileGPU_Pass<"tile-order-tmem"> {
  let summary = "Orders the accesses to tensor memory";
  let description = [{
    Waits for products become waits for an mbarrier, and the tensor core itself
    releases the slots that it reads. A barrier separates a load or a store from
    a later access to the same columns.
  }];
}

def RetryBlocksPass : TileGPU_Pass<"tile-retry-blocks"> {
  let summary = "Lets a block start again if a mask hid what is not finite";
  let description = [{
    The first attempt multiplies as if zeros hid every term. Where that is
    wrong, a sum is not finite, and the block repeats its tiles with care.
    Blocks that share loads start again together.
  }];
}

def ScheduleTilesPass : TileGPU_Pass<"tile-schedule-tiles"> {
  let summary = "Finishes each tile while the next one is being multiplied";
  let description = [{
    Pipelines a persistent block's loop over tiles. The staged stores of one tile
    move into the first iterations of the next tile's product loop, where the
    warps would otherwise only wait. They take along as much of their arithmetic
    as the registers allow.
  }];
}

//===--- Memory -----------------------------------------------------------===//

def AllocateTmemPass : TileGPU_Pass<"tile-allocate-tmem"> {
  let summary = "Puts the accumulators of tcgen05 in tensor memory";
  let description = [{
    An accumulator stays there along a chain of products, and across the loops
    that carry it. Each buffer gets a datapath and columns, which dead buffers
    give up, and its views become addresses.
  }];
}

def AllocateSharedPass : TileGPU_Pass<"tile-allocate-shared"> {
  let summary = "Places buffers in shared memory, reusing dead ones";
}

def InsertBarriersPass : TileGPU_Pass<"tile-insert-barriers"> {
  let summary = "Separates conflicting accesses by barriers";
  let description = [{
    Covers shared and global memory within one iteration of a grid, and shared
    memory between a persistent block's iterations.
  }];
}

//===--- Grid -------------------------------------------------------------===//

def NarrowIndicesPass : TileGPU_Pass<"tile-narrow-indices"> {
  let summary = "Computes indices in 32 bits where they are proved to fit";
}

def DistributeGridsPass : TileGPU_Pass<"tile-distribute-grids"> {
  let summary = "Shares each grid's iterations among blocks";
  let description = [{
    Grids that multiply are walked in bands, so that the blocks that run
    together share operands in L2. A grid with more tiles than the hardware has
    blocks takes several launches.
  }];
}

def MultiplyReciprocalsPass : TileGPU_Pass<"tile-multiply-reciprocals"> {
  let summary = "Multiplies where a loop divides by the same number each time";
  let description = [{
    The reciprocal is computed where the divisor is, which is on the host for
    the sizes of arguments. LLVM does the same for constants.
  }];
}

def OutlineKernelsPass : TileGPU_Pass<"tile-outline-kernels"> {
  let summary = "Moves each launch into a function";
  let description = [{
    Launches that are the same, as those of two variants often are, share one.
  }];
}

#endif // TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_TD
