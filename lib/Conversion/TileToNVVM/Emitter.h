//===- Emitter.h - Builds one thread's code ---------------------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_EMITTER_H
#define TILE_LIB_CONVERSION_TILETONVVM_EMITTER_H

#include "Int.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "tile/Layout/Layout.h"

namespace tile {

using Values = llvm::SmallVector<mlir::Value>;
using Ints = llvm::SmallVector<Int, 4>;

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
constexpr unsigned kClusterSpace = 7;

/// A thread, as the lane and warp axes of a layout see it.
struct Thread {
  /// The first element that the thread holds; each register adds a constant.
  Ints getCoordinates(const Layout &layout) const;
  /// Whether no earlier thread holds the same elements.
  Int isFirstReplica(const Layout &layout) const;

  Int lane;
  Int warp;
};

/// `Layout::locate` for one axis, on values.
Int locate(const Layout &layout, Axis axis, llvm::ArrayRef<Int> coordinates);

/// The types of the values that hold one thread's part of a tile. Narrow
/// elements share a 32-bit vector, so that loops carry them packed.
llvm::SmallVector<mlir::Type> getRegisterTypes(mlir::RankedTensorType type);

/// The LLVM type in which a scalar is stored.
mlir::Type getStorageType(mlir::Type element);

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Int wrap(mlir::Value value) { return {*this, value}; }
  mlir::Value i32(const Int &value) { return value.get(*this); }
  mlir::Value i1(const Int &value) { return value.get(*this, 1); }

  /// The scalar whose bits are all zero.
  mlir::Value getZero(mlir::Type element);
  /// One of two scalars, by a condition that may be constant.
  mlir::Value choose(const Int &condition, mlir::Value a, mlir::Value b);

  Int getThreadIndex();
  /// This thread, in a group of `warps` that starts at a multiple of that.
  Thread getThread(int64_t warps);
  Thread getThread(const Layout &layout) {
    return getThread(layout.getSize(Axis::Warp));
  }
  /// The same, read anew so that LLVM neither hoists nor merges what depends on
  /// it.
  Thread rereadThread(const Layout &layout);
  /// The warp's index in the block, in a form that ptxas knows to be the same
  /// in every lane.
  Int getUniformWarp();

  mlir::Value getSharedMemory(int64_t offset);
  mlir::Value addBytes(mlir::Value pointer, const Int &bytes);

  /// A tile's registers as one scalar of the element type each, and back.
  Values unpack(mlir::ValueRange registers, mlir::Type tile);
  Values pack(mlir::ValueRange scalars, mlir::Type tile);

  /// Scalars as the i32 words that hold their bytes, or one narrower integer if
  /// they fill no word, or an i64 each if they are that wide; and back.
  Values toWords(mlir::ValueRange scalars);
  Values fromWords(mlir::ValueRange words, mlir::Type element);

  /// The scalar of another lane, chosen by `kind` and `operand`.
  mlir::Value shuffle(mlir::NVVM::ShflKind kind, mlir::Value scalar,
                      const Int &operand);
  void syncWarp();
  /// True in one lane of the warp, which is the same each time.
  Int elect();
  /// Shows this thread's writes to shared memory to TMA and the tensor cores.
  void fenceAsyncProxy();

  /// Runs `build` under a condition, which may be constant.
  void when(const Int &condition, llvm::function_ref<void()> build);

  /// Inline PTX that may touch any memory.
  Values inlinePtx(llvm::StringRef text, llvm::StringRef constraints,
                   mlir::ValueRange operands, mlir::TypeRange results);
  mlir::Type getStructType(mlir::TypeRange fields);
  /// The fields of a struct, or any other value itself.
  Values getFields(mlir::Value aggregate);

  mlir::Value bitcast(mlir::Value value, mlir::Type type);

private:
  mlir::Value toStorage(mlir::Value scalar);
  mlir::Value fromStorage(mlir::Value stored, mlir::Type element);
  mlir::Value buildVector(mlir::ValueRange scalars);
  void splitVector(mlir::Value vector, mlir::Type element, Values &scalars);
};

/// The values at `indices`.
Values gather(mlir::ValueRange values, llvm::ArrayRef<int64_t> indices);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_EMITTER_H
