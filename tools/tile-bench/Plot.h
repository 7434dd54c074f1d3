//===- Plot.h - The benchmark's results as a picture ------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_PLOT_H
#define TILE_TOOLS_TILE_BENCH_PLOT_H

#include "Report.h"

namespace tile {

/// An SVG with a bar for the speedup of each row that has a peer, by suite.
std::string drawPlot(llvm::StringRef title,
                     llvm::ArrayRef<Report::Suite> suites);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_PLOT_H
