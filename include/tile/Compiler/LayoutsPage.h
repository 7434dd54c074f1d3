//===- LayoutsPage.h - Draws where a program's tiles live -------*- C++ -*-===//

#ifndef TILE_COMPILER_LAYOUTSPAGE_H
#define TILE_COMPILER_LAYOUTSPAGE_H

#include "tile/Compiler/Compiler.h"

namespace tile {

/// One HTML page, which needs no other file, with the layouts, buffers and
/// pipelines that the compiler chooses for each launch.
Result<std::string> drawLayouts(const Source &source,
                                const CompileOptions &options);

} // namespace tile

#endif // TILE_COMPILER_LAYOUTSPAGE_H
