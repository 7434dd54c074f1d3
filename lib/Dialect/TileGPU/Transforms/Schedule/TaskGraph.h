//===- TaskGraph.h - The dependence graph of a block ----------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_TASKGRAPH_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_TASKGRAPH_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

constexpr int64_t kGroupWarps = 4;

/// `to` follows `from` of `distance` iterations before.
struct Dependence {
  enum Kind : uint8_t {
    Order,
    /// `to` waits until all warps have run `from`.
    Handover,
    /// `to` receives the slot that `from` released, filled again.
    Refill
  };

  unsigned from;
  unsigned to;
  int distance;
  /// `from` is a product, and must have finished rather than only started.
  bool awaits;
  /// The op of `to` that needs it.
  mlir::Operation *user;
  /// What passes between the two, beside their own cycles.
  int64_t latency = 0;
  Kind kind = Order;
  /// `to` reads what `from` computes.
  bool carriesValue = false;
};

/// Ops that stay together and in their order.
struct Task {
  mlir::Operation *getLast() const { return ops.back(); }
  /// The product, if it works on registers.
  GemmOp getWgmma() const { return llvm::dyn_cast_if_present<GemmOp>(product); }

  llvm::SmallVector<mlir::Operation *, 2> ops;
  /// The last op, if it is an asynchronous product.
  mlir::Operation *product = nullptr;
  /// No product may be in flight when it starts.
  bool drains = false;
  /// Other tasks, or the block's terminator, use what it computes.
  bool sharesResults = false;
  /// A warpgroup passes its turn on before this.
  bool endsTurn = false;
  /// Of all warps together.
  int64_t issueCycles = 0;
  int64_t tensorCycles = 0;
  /// How many of those may be left when the warps go on.
  int64_t queuedCycles = 0;
  /// What the program asks of the product.
  std::optional<int64_t> pinnedStage;
  std::optional<int64_t> pinnedOrder;
  llvm::SmallVector<Dependence, 4> predecessors;
  llvm::SmallVector<Dependence, 4> successors;
};

/// A tile that passes from one task to others.
struct Lifetime {
  struct Use {
    unsigned task;
    int distance;
  };
  unsigned producer;
  /// The task that filled its registers, if a branch may only pass them on.
  unsigned origin;
  int64_t registers;
  llvm::SmallVector<Use, 2> uses;
  /// The product whose result it is cannot run on into the next iteration,
  /// whose copies between registers would disturb it.
  bool isCopiedByLoop = false;
};

/// The tasks of a block, in the program's order. Ops that cost next to nothing
/// are in no task: they are made again where they are used.
struct TaskGraph {
  explicit TaskGraph(mlir::Block *block);
  /// Of a loop whose products have their waits already. Each op is a task, but
  /// elementwise arithmetic from `cut` on is also made again where it is used.
  TaskGraph(mlir::scf::ForOp tiles, mlir::scf::ForOp host,
            mlir::Operation *cut);

  bool isFloating(mlir::Value value) const {
    return floating.contains(value.getDefiningOp());
  }
  /// The results of tasks and the block's arguments that `op` is made from.
  llvm::SetVector<mlir::Value> getInputs(mlir::Operation *op) const;
  /// The task that computes `value`, if there is one.
  std::optional<unsigned> findTask(mlir::Value value) const;

  mlir::Block *block;
  /// Null unless the block is the body of an `scf.for`.
  mlir::scf::ForOp loop;
  /// An inner loop whose first iterations run the tasks of stage 1.
  mlir::scf::ForOp host;
  llvm::SmallVector<Task, 0> tasks;
  llvm::MapVector<mlir::Value, Lifetime> lifetimes;
  int64_t issueCycles = 0;
  int64_t tensorCycles = 0;
  /// The block has barriers, or may get some.
  bool needsBarriers = false;
  /// How many warpgroups take turns to start products, or else 1. Each group's
  /// arithmetic then falls into the time of the others' products.
  int64_t groups = 1;

  llvm::DenseSet<mlir::Operation *> floating;
  llvm::DenseMap<mlir::Operation *, unsigned> taskOf;
};

/// The asynchronous wgmma that `op` is, or null.
GemmOp getAsyncWgmma(mlir::Operation *op);

/// The wait before which a loop's warps have nothing to do, while a product
/// runs. Null if there is none.
AwaitGemmsOp findIdleWait(mlir::scf::ForOp loop);

/// True of a product that the warps start, and later wait for.
bool isAsyncProduct(mlir::Operation *op);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_TASKGRAPH_H
