//===- Types.h - Literals, conversions and implicit widening ----*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_TYPES_H
#define TILE_LIB_LANGUAGE_BUILDER_TYPES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// A type as memory holds it, and as registers do. They differ for i64.
mlir::Type getStorageType(mlir::Type element);
mlir::Type getRegisterType(mlir::Type element);
mlir::Value toStorage(Emitter &e, mlir::Value value);
mlir::Value fromStorage(Emitter &e, mlir::Value value);

/// A scalar or a tensor like `type`, of other elements.
mlir::Type withElementType(mlir::Type type, mlir::Type element);
/// False of bool.
bool isInteger(mlir::Type element);
unsigned getBits(mlir::Type element);
/// True if every value of `narrow` is one of `wide`.
bool holdsEveryValue(mlir::Type wide, mlir::Type narrow);

/// The nearest value of a type. Null if that is not just a rounding.
mlir::Attribute getConstant(const Object &literal, mlir::Type type);

/// A number, a tile, or a range as the tile of its indices. A literal or an
/// untyped tile takes `literalType`, or else i64 or f32.
Tile toTile(Emitter &e, const Object &object, mlir::Type literalType = {});
/// A scalar integer, as an `index`.
mlir::Value toIndex(Emitter &e, const llvm::Twine &what, const Object &object);

/// As `f32(x)` converts.
Tile convert(Emitter &e, const Object &object, mlir::Type element);
mlir::Value convert(Emitter &e, mlir::Value value, mlir::Type element);
/// Converts only if that is exact. `target` says in the error who needs it.
Tile widen(Emitter &e, const Object &object, mlir::Type element,
           const llvm::Twine &target);
/// Widens and broadcasts a tile, or a list of them, to be like `model`.
Object conform(Emitter &e, const Object &value, const Object &model,
               const llvm::Twine &target);
/// Widens the operands to one type. They are empty after an error.
llvm::SmallVector<Tile> unifyTypes(Emitter &e, llvm::ArrayRef<Object> objects);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_TYPES_H
