//===- Progress.cpp - A progress bar --------------------------------------===//

#include "Common/Progress.h"

#include "llvm/Support/raw_ostream.h"

void tile::showTuningProgress(size_t done, size_t total) {
  constexpr size_t width = 32;
  llvm::raw_ostream &os = llvm::errs();
  if (!os.is_displayed())
    return;
  llvm::outs().flush();
  size_t filled = done * width / total;
  std::string bar = "tuning [" + std::string(filled, '#') +
                    std::string(width - filled, '.') + "]";
  os << '\r' << (done < total ? bar : std::string(bar.size(), ' ') + '\r');
}
