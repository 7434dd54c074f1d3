//===- TiledModule.h - All tilings of some programs in one module ---------===//

#ifndef TILE_LIB_DRIVER_TILEDMODULE_H
#define TILE_LIB_DRIVER_TILEDMODULE_H

#include "tile/Target/Target.h"
#include "tile/Tuning/Tilings.h"

namespace tile {

/// Each tiling is compiled as a program of its own, and those of one program
/// then become one entry of the plan.
class TiledModule {
public:
  TiledModule(ParsedSource &parsed, const CompileOptions &options)
      : parsed(parsed), options(options) {}

  /// The first tiling keeps the program's name. Both must outlive this object.
  Status add(const plan::Entry &signature, llvm::ArrayRef<Tiling> tilings);

  Result<Compilation> compile(const Target &target, Stage stage);

  mlir::ModuleOp getModule() { return *module; }

private:
  struct Part {
    const plan::Entry *signature;
    const Tiling *tiling;
    uint32_t number;
    std::string name;
  };

  void append(mlir::OwningOpRef<mlir::ModuleOp> other, Part &part);
  bool keeps(llvm::StringRef variant) const;
  void joinEntries(Plan &plan) const;

  ParsedSource &parsed;
  const CompileOptions &options;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<Part> parts;
};

} // namespace tile

#endif // TILE_LIB_DRIVER_TILEDMODULE_H
