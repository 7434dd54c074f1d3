//===- Invariance.cpp - Keeps rounding apart from the batch size ----------===//

#include "Invariance.h"

#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

static bool turnsSplittingOff(scf::ForOp loop) {
  auto parts = loop->getAttrOfType<IntegerAttr>(kSplitAttr);
  return parts && parts.getInt() == 1;
}

/// Even a static one, or its range, changes the code that is priced, so it is
/// left open.
static void openBatchSize(Prober &prober) {
  const std::vector<plan::ArgumentType> &types = prober.signature.arguments;
  auto written = llvm::find_if(types, [](const plan::ArgumentType &type) {
    return type.isWritten && !type.sizes.empty();
  });
  if (written == types.end())
    return;
  for (const auto &[name, value] : prober.parsed.getFixedValues()) {
    auto isDynamicWith = [&](StringRef size) -> std::optional<bool> {
      auto module = prober.instantiate({{name, size.str()}});
      if (!module)
        return std::nullopt;
      return cast<MemRefType>(prober.getProgram(**module)
                                  .getArgumentTypes()[written - types.begin()])
          .isDynamicDim(0);
    };
    StringRef most = StringRef(value).split("..").second;
    if (most.empty() ? value == std::to_string(written->sizes.front()) &&
                           isDynamicWith("?") == true
                     : written->sizes.front() == plan::kDynamic &&
                           isDynamicWith(most) == false)
      prober.overrides[name] = "?";
  }
}

bool tuning::hideBatchSize(Prober &prober, func::FuncOp program) {
  if (llvm::none_of(collect<scf::ForOp>(program), turnsSplittingOff))
    return false;
  // The older instructions keep other bits of a sum of fp8.
  if (prober.target.hasWgmma() || prober.target.hasTensorMemory())
    prober.chip.mmaProducts /= 1000;
  prober.isBlindToBatch = llvm::any_of(
      collect<Operation *>(program),
      llvm::IsaPred<ReduceOp, CombineOp, ScanOp, AssociativeScanOp>);
  if (prober.isBlindToBatch)
    openBatchSize(prober);
  return true;
}

void tuning::keepSumsAlike(std::vector<language::OpenValue> &open) {
  // Volta has no instruction for less, and fp8 is promoted every 128 terms.
  constexpr int64_t leastSide = 16;
  constexpr int64_t promotedTerms = 128;
  for (language::OpenValue &value : open) {
    if (value.isInResult)
      value.least = leastSide;
    if (value.summedBits == 8 && !value.isInResult)
      value.least = value.extent = promotedTerms;
  }
}
