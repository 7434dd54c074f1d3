//===- LayoutSolver.h - Chooses the layouts of register tiles ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTSOLVER_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTSOLVER_H

#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

/// Gives one layout to each class of tiles that elementwise ops, accumulation
/// and control flow tie together. Tiles with different pins stay in different
/// classes. Pins and products choose first; any other class takes the layout
/// in which its accesses, work and conversions cost least. It changes no IR.
class LayoutSolver {
public:
  explicit LayoutSolver(LaunchOp launch);

  void solve();

  llvm::ArrayRef<mlir::Value> getTiles() const { return tiles; }
  const Layout &get(mlir::Value tile) const;

  /// The accumulator layout that a gemm works in: its class's if it can.
  Layout getAccumulatorLayout(GemmOp gemm) const;

private:
  /// An access to global memory, and the layout that suits it best.
  struct GlobalAccess {
    mlir::Operation *op;
    mlir::Type type;
    WindowAnalysis memory;
    LayoutAttr coalesced;
  };
  /// What a class's layout matters to.
  struct Uses {
    /// The ops that join it to another class.
    llvm::SmallVector<mlir::Operation *> relations;
    llvm::SmallVector<GlobalAccess, 0> accesses;
    /// The ops whose own cost depends on it.
    llvm::SmallVector<mlir::Operation *> work;
    /// A pin or an instruction has a claim that no cost outweighs.
    bool isFixed = false;
  };

  void formClasses();
  void findRelations();
  void findUses();
  Uses &getUses(mlir::Value tile) { return uses[classes.getLeaderValue(tile)]; }
  LayoutAttr lookup(mlir::Value tile) const;
  /// Gives the tile's class this layout unless it has one, and spreads it.
  void offer(mlir::Value tile, const Layout &layout);
  /// The same, unless the layout would crowd the registers for no reason.
  void suggest(mlir::Value tile, const Layout &layout);
  /// Carries the choices so far through the ops that relate layouts.
  void spread();
  void spreadThrough(mlir::Operation *op);
  void spreadThroughJoin(JoinOp join);
  void offerToOperands(GemmOp gemm);
  /// The size of the largest tile that is joined from each class, for those
  /// that are computed and have no access to global memory.
  llvm::DenseMap<mlir::Value, int64_t> findJoinedSizes();
  bool crowdsRegisters(mlir::Value tile, const Layout &layout) const;

  /// Of the conversions at an op that joins classes, as far as they have
  /// layouts.
  int64_t getRelationCost(mlir::Operation *op) const;
  /// Of all that a class would take part in, with that layout.
  int64_t getCost(mlir::Value tile, LayoutAttr candidate);
  LayoutAttr findCheapest(mlir::Value tile,
                          llvm::ArrayRef<LayoutAttr> candidates);
  /// The layouts that suit the class's own accesses and work.
  llvm::SetVector<LayoutAttr> getOwnCandidates(mlir::Value tile);
  /// Moves a class to another layout if that is clearly cheaper.
  void improve(mlir::Value tile);

  LaunchOp launch;
  const Target &target;
  int64_t warps;
  Facts facts;
  llvm::SmallVector<mlir::Value> tiles;
  llvm::EquivalenceClasses<mlir::Value> classes;
  /// These three are keyed by a class's leader.
  llvm::DenseMap<mlir::Value, LayoutAttr> layouts;
  llvm::DenseMap<mlir::Value, Uses> uses;
  /// Products whose rows are reduced or multiplied again, and their consumers.
  llvm::DenseSet<mlir::Value> wantWholeRows;
  llvm::SmallVector<mlir::Operation *> worklist;
  bool isSpreading = false;
};

/// The layout that an op's only tile operand needs, given its result's.
/// Nothing if any layout will do.
std::optional<Layout> getSourceLayout(mlir::Operation *op,
                                      const Layout &result);

/// True if an op works on tile operands that all have one layout.
bool needsEqualLayouts(mlir::Operation *op);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTSOLVER_H
