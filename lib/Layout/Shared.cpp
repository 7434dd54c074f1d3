//===- Shared.cpp - Layouts of shared buffers, and how warps reach them ---===//

#include "tile/Layout/Shared.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallSet.h"

using namespace llvm;
using namespace tile;

static Layout coverRest(Layout layout) {
  for (int dim : reverse(seq(layout.getRank())))
    layout.cover(Axis::Offset, dim);
  return layout;
}

Layout Panels::getLayout(ArrayRef<int64_t> shape, int64_t elementBytes) const {
  return coverRest(Layout(shape)
                       .extend(Axis::Offset, inner, bytes / elementBytes)
                       .cover(Axis::Offset, rows)
                       .cover(Axis::Offset, inner)
                       .setSwizzle({bytes, hasWideAtoms}));
}

std::optional<Panels> Panels::match(const Layout &layout,
                                    int64_t elementBytes) {
  for (int inner : reverse(seq(layout.getRank())))
    for (int rows : reverse(seq(layout.getRank()))) {
      Panels panels{inner, rows, layout.getSwizzle().bytes,
                    layout.getSwizzle().hasWideAtoms};
      if (rows != inner &&
          panels.getLayout(layout.getShape(), elementBytes) == layout)
        return panels;
    }
  return std::nullopt;
}

Layout tile::getPitchedLayout(ArrayRef<int64_t> shape, int inner,
                              int64_t pitch) {
  return coverRest(Layout(shape).extend(Axis::Offset, inner, pitch));
}

MatrixForm tile::matchMatrices(const Layout &registers, int dim,
                               int64_t elementBytes) {
  constexpr int64_t wordBytes = 4;
  if (elementBytes > wordBytes)
    return MatrixForm::None;
  auto laneMoves = [&](int64_t lane, int64_t distance) {
    Coordinates expected(registers.getRank(), 0);
    expected[dim] = distance;
    return registers.getCoordinates(Axis::Lane, lane) == expected;
  };
  int64_t perWord = wordBytes / elementBytes;
  if (registers.getRunLength(Axis::Register, dim) == perWord &&
      laneMoves(1, perWord) && laneMoves(2, 2 * perWord))
    return MatrixForm::Plain;
  if (elementBytes == 2 && registers.getSize(Axis::Register) % 2 == 0 &&
      laneMoves(4, 1) && laneMoves(8, 2) && laneMoves(16, 4))
    return MatrixForm::Transposed;
  return MatrixForm::None;
}

int64_t tile::countWavefronts(ArrayRef<int64_t> addresses, int64_t bytes) {
  constexpr int64_t banks = 32;
  constexpr int64_t bankBytes = 4;
  // Wide accesses are served a half or a quarter of the warp at a time.
  size_t lanesPerPhase = banks * bankBytes / std::max(bytes, bankBytes);
  int64_t wavefronts = 0;
  while (!addresses.empty()) {
    ArrayRef<int64_t> phase = addresses.take_front(lanesPerPhase);
    addresses = addresses.drop_front(phase.size());
    SmallSet<int64_t, kWarpSize> words;
    std::array<int64_t, banks> wordsInBank{};
    // Aligned vectors collide exactly when their first words do.
    for (int64_t address : phase)
      if (words.insert(address / bankBytes).second)
        ++wordsInBank[address / bankBytes % banks];
    wavefronts += *max_element(wordsInBank);
  }
  return wavefronts;
}
