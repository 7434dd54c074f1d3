//===- Evaluator.h - Runs a kernel's tree, building its IR ------*- C++ -*-===//
//
// What is known while compiling is computed, and all else becomes ops. So
// functions are inlined, a branch that parameters decide is left out, and types
// and axes are checked for the values that they really have.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_EVALUATOR_H
#define TILE_LIB_LANGUAGE_BUILDER_EVALUATOR_H

#include "Builder/Settings.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::language {

/// The names of one call, or of all files.
struct Frame {
  /// Where the function was defined.
  Frame *parent = nullptr;
  llvm::DenseMap<const Declaration *, Object> values;
  /// Set once the function has returned.
  std::optional<Object> result;
  /// How many run-time loops, branches and grids of its own are open.
  unsigned regions = 0;
};

class Evaluator {
public:
  Evaluator(Emitter &e, const Files &files, Settings &settings)
      : e(e), files(files), settings(settings) {}

  /// Adds the kernel to `module`.
  void buildKernel(const Routine &kernel, mlir::ModuleOp module);

private:
  // Kernels.cpp
  struct OpenSize;
  void defineGlobals();
  void addArgument(const Routine::Parameter &parameter, mlir::Block &entry,
                   llvm::SmallVectorImpl<OpenSize> &open);
  mlir::LogicalResult addSizes(const Expr &size, Coordinates &shape,
                               llvm::SmallVectorImpl<OpenSize> &open);
  bool hasUnboundName(const Expr &expr) const;
  void solve(const Expr &size, mlir::Value value);
  /// Returns each size of an argument that has a stated range, with its value.
  llvm::SmallVector<std::pair<mlir::Operation *, mlir::Value>>
  bindSizes(llvm::ArrayRef<OpenSize> open);

  // Expressions.cpp
  Object evaluate(const Expr &expr);
  Object evaluateKind(const Expr &expr);
  const Object *findValue(const Declaration *name) const;
  Object evaluateName(const Expr &name);
  Object evaluateBinary(const Expr &expr);
  Object evaluateIndex(const Expr &expr);
  Object evaluateAtomic(const Expr &expr, bool isUsed);
  /// Nothing if one is invalid.
  std::optional<Arguments> evaluateArguments(llvm::ArrayRef<Expr *> positional,
                                             const Options &named);
  /// One value for each of `names`, or none at all after an error.
  llvm::SmallVector<Object>
  evaluateHints(const Options &hints, const llvm::Twine &owner,
                llvm::ArrayRef<llvm::StringRef> names);
  Object call(const Object &callee, const Arguments &arguments);
  Object inlineCall(const Closure &closure, const Arguments &arguments);
  /// Counts a step and a level of nesting. False if there is no room for them.
  bool mayDescend();

  // Statements.cpp
  void run(const Body &body);
  void run(const Stmt &statement);
  void runLet(const Stmt &let);
  void runAssign(const Stmt &assignment);
  void assign(const Expr &target, const Object &value);
  void runAssert(const Stmt &check);
  void runReturn(const Stmt &exit);
  void runUnrolled(const Stmt &loop, const Object &sequence);
  /// A scalar bool, or null.
  mlir::Value toCondition(const Expr &expr, const Object &object);

  // ControlFlow.cpp
  /// The tiles that the variables which `statement` assigns now hold.
  llvm::SmallVector<Tile> getState(const Stmt &statement);
  void setState(const Stmt &statement, llvm::ArrayRef<Tile> tiles);
  /// Runs a body inside an op's region.
  void runRegion(const Body &body);
  void runIf(const Stmt &branch);
  void runWhile(const Stmt &loop);
  void runFor(const Stmt &loop);
  /// Follows a loop that has just been built with the way to merge its states.
  void addMerge(const Stmt &loop, const Object &merge);

  // Grids.cpp
  /// Evaluates the range of the statement's index `number`, and its step.
  std::optional<Iteration>
  evaluateIteration(const Stmt &statement, size_t number, const Object &range);
  /// `position` counts from the start of the span, or is the index itself.
  void bindIndex(const Declaration &name, const Iteration &iteration,
                 mlir::Value position, bool isAbsolute);
  void runGrid(const Stmt &statement);

  Emitter &e;
  const Files &files;
  Settings &settings;
  /// A function that is returned keeps the frame that it was made in.
  std::deque<Frame> frames;
  Frame *frame = nullptr;
  mlir::func::FuncOp program;
  unsigned depth = 0;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_EVALUATOR_H
