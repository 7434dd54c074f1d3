//===- Emitter.h - The state of a kernel that is being built ----*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_EMITTER_H
#define TILE_LIB_LANGUAGE_BUILDER_EMITTER_H

#include "Builder/TileSizes.h"
#include "Diagnostics.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/DenseSet.h"

#include <unordered_map>

namespace tile::language {

/// Builds ops, and reports errors, at the expression that is being evaluated.
/// Most expressions build no op, so a location is made only when one needs it.
class Emitter : public mlir::ImplicitLocOpBuilder,
                private mlir::OpBuilder::Listener {
  /// A place in the text, and the inlined calls that lead there.
  struct Position {
    llvm::SMLoc place;
    size_t depth = 0;
    /// Null until it is needed.
    mlir::LocationAttr location;
  };

public:
  Emitter(mlir::MLIRContext *context, Diagnostics &diagnostics,
          TileSizes &sizes);

  /// Returns to the earlier place at the end of its life.
  class PlaceGuard {
  public:
    /// A place in the standard library is left at the call that led there.
    PlaceGuard(Emitter &emitter, llvm::StringRef token);
    ~PlaceGuard() { emitter.position = earlier; }

  private:
    Emitter &emitter;
    Position earlier;
  };

  /// The places of the calls that are being inlined become notes.
  void enterCall() { calls.push_back(position); }
  void leaveCall() { calls.pop_back(); }
  mlir::Location getLoc() { return locate(position); }

  /// The result is an invalid object, or a null tile, type or value.
  std::nullptr_t error(const llvm::Twine &message);
  mlir::LogicalResult fail(const llvm::Twine &message);
  /// "`what` must be `wanted`, not ...", unless `given` is invalid already.
  std::nullptr_t refuse(const llvm::Twine &what, const llvm::Twine &wanted,
                        const Object &given);
  bool hasErrors() const { return diagnostics.hasErrors(); }

  /// Counts a step of evaluation. False once a limit has been passed.
  bool takeStep();
  /// Reports a limit, after which no more steps are taken.
  void stop(const llvm::Twine &message);

  /// Fails unless ops are being built in a grid.
  mlir::LogicalResult requireGrid(const llvm::Twine &action);
  /// The op whose region is being built.
  mlir::Operation *getParent() const { return getBlock()->getParentOp(); }

  /// An op of `arith` or `math`, whose result has its first operand's type.
  /// Only integers are folded: folding floats would merge roundings.
  mlir::Value apply(llvm::StringRef name, mlir::ValueRange operands);
  template <typename OpT, typename... Values>
  mlir::Value apply(Values... operands) {
    return apply(OpT::getOperationName(), {mlir::Value(operands)...});
  }
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value a,
                      mlir::Value b);
  mlir::Value select(mlir::Value condition, mlir::Value a, mlir::Value b);
  /// Each of these constants is made once, at the start of the kernel.
  mlir::Value getIndex(int64_t value);
  /// A scalar or a tensor of `type`, all of whose elements are `value`.
  mlir::Value getSplat(mlir::Type type, mlir::Attribute value);
  mlir::Value getSplat(mlir::Type type, int64_t value);

  /// What stands for an index in an `IndexForm`.
  mlir::AffineExpr getSymbol(mlir::Value index);

  TileSizes &sizes;
  /// Under `fastmath`.
  bool isFast = false;
  /// While computing with nothing but literals, which then count as f64.
  bool isUntyped = false;
  mlir::Block *entry = nullptr;
  /// The outermost grid around the insertion point, or null.
  GridOp grid;
  std::deque<TileRange> ranges;
  std::deque<OptionalCut> cuts;
  /// The arguments and workspace that the kernel may write.
  llvm::DenseSet<mlir::Value> written;
  llvm::SmallVector<mlir::Value> symbols;

private:
  void notifyOperationInserted(mlir::Operation *op, InsertPoint) override;
  mlir::Location locate(Position &where);

  Diagnostics &diagnostics;
  Position position;
  llvm::SmallVector<Position> calls;
  llvm::DenseMap<const char *, mlir::LocationAttr> locations;
  std::unordered_map<int64_t, mlir::Value> indices;
  size_t steps = 0;
  size_t ops = 0;
  bool hasStopped = false;
};

/// Invalid if an item is, or if there are too many.
Object makeList(Emitter &e, llvm::ArrayRef<Object> items);

/// These check the value of an option, which `name` names in their errors.
std::optional<int64_t> expectInteger(Emitter &e, const llvm::Twine &name,
                                     const Object &object, int64_t least,
                                     int64_t most);
/// The number of the word among `words`.
std::optional<size_t> expectWord(Emitter &e, const llvm::Twine &name,
                                 const Object &object,
                                 llvm::ArrayRef<llvm::StringRef> words);
/// None is false.
std::optional<bool> expectFlag(Emitter &e, const llvm::Twine &name,
                               const Object &object);
/// None is `otherwise`, if there is that.
mlir::Type expectType(Emitter &e, const llvm::Twine &name, const Object &object,
                      mlir::Type otherwise = {});

/// The number of the item that `list[indices]` names.
std::optional<size_t> expectItem(Emitter &e, const Object &list,
                                 llvm::ArrayRef<Object> indices);
/// Gives `op` an integer attribute, unless the value is None or `auto`.
mlir::LogicalResult setCount(Emitter &e, mlir::Operation *op,
                             llvm::StringRef attribute, const Object &value,
                             int64_t least, int64_t most);

/// The values that a call, an index or `with` gives.
struct Arguments {
  llvm::SmallVector<Object> positional;
  llvm::SmallVector<std::pair<llvm::StringRef, Object>, 0> named;
};

/// Gives one value for each of `names`. One that ends in '?' may be left out,
/// and is then None. One that starts with '*' takes a list of all positional
/// values that are left.
mlir::FailureOr<llvm::SmallVector<Object>>
bindArguments(Emitter &e, const llvm::Twine &callee,
              llvm::ArrayRef<llvm::StringRef> names,
              const Arguments &arguments);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_EMITTER_H
