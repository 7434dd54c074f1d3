//===- Tcgen05Schedule.cpp - What one tile costs on tcgen05 ---------------===//

#include "Tcgen05Schedule.h"

#include "tile/Target/TensorMemory.h"

#include <algorithm>
#include <numeric>

using namespace tile;

/// Multiply-adds of 8-bit operands in one cycle of one multiprocessor.
constexpr double kRate = 8192;

/// The instructions that lie one below the other.
static int64_t countInstructions(int64_t rows) {
  return std::max<int64_t>(1, rows / tmem::chooseRows(rows));
}

bool Tcgen05Schedule::isLegal(int64_t warps) const {
  return rows % tmem::kRowsOfF == 0 &&
         countInstructions(rows) * columns <= tmem::kColumns &&
         !llvm::errorToBool(tmem::getRegisterLayout(
                                {rows, columns}, tmem::chooseRows(rows), warps)
                                .takeError());
}

bool Tcgen05Schedule::hasTwoAccumulators() const {
  return hasProducer && 2 * countInstructions(rows) * columns <= tmem::kColumns;
}

bool Tcgen05Schedule::isPaired() const {
  constexpr int64_t manyTiles = 24;
  constexpr int64_t leastColumns = 64;
  // Half of B must be whole panels, or whole groups of rows.
  int64_t step = inputBytes == 1 ? 32 : 16;
  if (isAcrossK)
    step = 2 * std::gcd(columns * inputBytes, 128) / inputBytes;
  return hasTwoAccumulators() &&
         (neighbours % tmem::kPair == 0 || neighbours >= manyTiles) &&
         columns >= leastColumns && columns % step == 0 &&
         (tmem::chooseRows(rows) == tmem::kRowsOfD ||
          tmem::chooseStationaryColumns(columns) == columns);
}

double Tcgen05Schedule::getArithmeticCycles(int64_t depth) const {
  // Datapath F takes as long as D. Only a pair's B uses all lanes for 64 rows.
  int64_t lanes = isPaired() ? rows : countInstructions(rows) * tmem::kRowsOfD;
  return static_cast<double>(lanes * columns * depth * inputBytes) / kRate;
}

int64_t Tcgen05Schedule::getStageBytes(int64_t depth) const {
  return (rows + columns / (isPaired() ? tmem::kPair : 1)) * depth * inputBytes;
}

int64_t Tcgen05Schedule::getOperandBytes(int64_t depth) const {
  // Each instruction reads all of its block's B again.
  int64_t bytesOfA = rows * depth * inputBytes;
  return bytesOfA + countInstructions(rows) * (getStageBytes(depth) - bytesOfA);
}
