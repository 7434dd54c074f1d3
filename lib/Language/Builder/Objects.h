//===- Objects.h - What an expression evaluates to --------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_OBJECTS_H
#define TILE_LIB_LANGUAGE_BUILDER_OBJECTS_H

#include "Syntax.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

#include <memory>
#include <optional>
#include <variant>

namespace tile::language {

struct Builtin;
struct Frame;
class Object;

/// A size that `TileSizes` chooses.
using Choice = std::optional<unsigned>;

/// The present tile of a loop or a grid over `tiles(...)`.
struct TileRange {
  llvm::StringRef name;
  /// Of every tile in the IR. A shorter tile is padded to it.
  int64_t size;
  /// Null for a coordinate of a view, which stands for any index.
  mlir::Value start;
  /// Indices from this one on are padding. Null if no tile has any.
  mlir::Value limit;
  Choice choice;
};

struct TileAxis {
  bool operator==(const TileAxis &) const = default;
  /// It broadcasts, and the tensor does not have it.
  bool isUnit() const { return !range && size == 1; }
  bool mayBePadded() const { return range && range->limit; }

  int64_t size = 1;
  const TileRange *range = nullptr;
};
using Axes = llvm::SmallVector<TileAxis, 4>;

/// A read goes on past its range's end until something needs zeros there, since
/// stopping it may cost the fastest instructions.
struct OptionalCut {
  void apply() const;

  mlir::Operation *read;
  /// What it then reads from, which ends with the range.
  mlir::Value memref;
  /// The argument or workspace behind that.
  mlir::Value root;
  /// TMA cannot follow it.
  bool isSlow;
};

/// What a tile holds past the end of one axis. It may hold NaN instead where
/// all of the line before the end does.
struct Padding {
  enum Kind : uint8_t { Unknown, Zero, MinusInfinity };

  Kind kind = Unknown;
  /// It does so once these are applied.
  llvm::SmallVector<const OptionalCut *, 1> cuts;
};

/// An integer tile as `base + offsets`, in which dimension n is the coordinate
/// along axis n.
struct IndexForm {
  mlir::Value base;
  mlir::AffineExpr offsets;
};

/// A run-time value. Those that hold it share it, so that padding which is set
/// for one serves all.
struct TileState {
  mlir::Type getElementType() const;
  /// The tensor's dimension for an axis.
  unsigned getDim(unsigned axis) const;

  /// A tensor, or a scalar if all axes are unit. The language's i64 is `index`,
  /// for which the compiler's analyses are written.
  mlir::Value value;
  Axes axes;
  /// One for each axis.
  llvm::SmallVector<Padding, 2> padding;
  std::optional<IndexForm> form;
  /// It is made of nothing but literals and truth values. It is f64 or i64
  /// until `toTile` gives it a type.
  bool isUntyped = false;
};
/// Null after an error.
using Tile = std::shared_ptr<TileState>;

struct None {};
/// `:`
struct Whole {};

/// A literal or a parameter, which has no type yet.
struct Integer {
  int64_t value;
  Choice choice;
  /// It is a quotient that was rounded down.
  bool isRounded = false;
};

struct Word {
  std::string text;
};

/// `lo..hi`
struct Span {
  mlir::Value lo;
  mlir::Value hi;
};

/// What a loop or a grid counts.
struct Iteration {
  Span span;
  bool isTiled = false;
  /// Of the tiles, if the program gives it.
  std::optional<Integer> size;
  bool isReversed = false;
};

/// An argument, a view, workspace or a buffer.
struct Memory {
  mlir::MemRefType getType() const;

  mlir::Value memref;
  /// Only a buffer has them.
  Axes axes;
};

struct Closure {
  const Routine *function;
  Frame *frame;
};

struct List {
  std::shared_ptr<const std::vector<Object>> items;
  /// Counts the items of inner lists too.
  int64_t weight;
};

/// By default it is invalid: an error has been reported, and whatever is made
/// of it is invalid too, in silence.
class Object {
  using Variant =
      std::variant<std::nullptr_t, None, Whole, bool, Integer, double, Word,
                   mlir::Type, Tile, const TileRange *, Span, Iteration, Memory,
                   Closure, const Builtin *, List>;

public:
  Object() = default;
  Object(Tile tile) : state(tile ? Variant(std::move(tile)) : Variant()) {}
  Object(std::nullptr_t) {}
  template <typename T>
    requires std::is_convertible_v<T, Variant>
  Object(T value) : state(std::move(value)) {}

  explicit operator bool() const { return state.index() != 0; }
  template <typename... Ts>
  bool is() const {
    return (std::holds_alternative<Ts>(state) || ...);
  }
  template <typename T>
  const T *get() const {
    return std::get_if<T>(&state);
  }

  bool isLiteral() const { return is<bool, Integer, double>(); }
  /// True of literals, and of tiles of them.
  bool isUntyped() const {
    return isLiteral() || (is<Tile>() && (*get<Tile>())->isUntyped);
  }
  /// The value of an integer that is known while compiling.
  std::optional<int64_t> getInteger() const;
  /// The same for a condition, which may also be an integer.
  std::optional<bool> getTruth() const;
  /// A list's items, or else this one.
  llvm::ArrayRef<Object> getItems() const;

private:
  Variant state;
};

/// Puts the items of each list in its place.
llvm::SmallVector<Object> splice(llvm::ArrayRef<Object> objects);

/// The tiles of a tile or of nested lists of them, and the reverse, which takes
/// as many off `tiles` as `model` has.
llvm::SmallVector<Tile> flatten(const Object &object);
Object unflatten(const Object &model, llvm::ArrayRef<Tile> &tiles);

/// The element type of that name, or null.
mlir::Type parseElementType(llvm::StringRef name, mlir::MLIRContext *context);
llvm::ArrayRef<llvm::StringRef> getElementTypeNames();

/// These are for messages: "f32", "[i, 64]" and "a tile f32[i, 64]".
std::string describe(mlir::Type element);
std::string describe(const Axes &axes);
std::string describe(const Object &object);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_OBJECTS_H
