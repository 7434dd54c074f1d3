//===- Usage.cpp - What ops take of a multiprocessor ----------------------===//

#include "Usage.h"

#include "Footprint.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Layout/Shared.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

/// The rows of a wgmma, and of an mma.sync.
constexpr int64_t kGroupRows = 64;
constexpr int64_t kWarpRows = 16;

namespace {

class Counter {
public:
  Counter(Usage &usage, int64_t warps)
      : usage(usage), warps(static_cast<double>(warps)) {}
  void add(Operation *op);

private:
  /// The elements that each thread holds.
  double getShare(Value tile) const;
  void addProduct(GemmOp gemm);
  void addProduct(TmemGemmOp gemm);
  void addAsyncProduct(double m, double n, double k, double bytes, double rows,
                       bool readsA);
  void addAccess(AccessOpInterface access);
  void addLookahead(double trips);
  void addElementwise(Operation *op);
  void addReduction(Operation *op);

  Usage &usage;
  double warps;
};

} // namespace

static bool isDecided(Operation *op) {
  return op->getParentOfType<LaunchOp>() != nullptr;
}

static double countBytes(Type type) {
  return static_cast<double>(cast<ShapedType>(type).getNumElements() *
                             getElementBytes(type));
}

double Counter::getShare(Value tile) const {
  auto type = dyn_cast<RankedTensorType>(tile.getType());
  if (!type)
    return 1;
  if (LayoutAttr layout = getLayoutAttr(type))
    return static_cast<double>(layout.getValue().getSize(Axis::Register));
  return std::ceil(static_cast<double>(type.getNumElements()) /
                   (warps * kWarpSize));
}

/// Each instruction has `rows`, and reads all of B.
void Counter::addAsyncProduct(double m, double n, double k, double bytes,
                              double rows, bool readsA) {
  constexpr double bytesOfK = 32;
  usage.asyncInstructions += m / rows * k * bytes / bytesOfK;
  usage.asyncProducts += m * n * k * bytes / 2;
  usage.sharedBytes += (m / rows * n + (readsA ? m : 0)) * k * bytes;
}

void Counter::addProduct(GemmOp gemm) {
  auto m = static_cast<double>(gemm.getM());
  auto n = static_cast<double>(gemm.getN());
  auto k = static_cast<double>(gemm.getK());
  auto bytes =
      static_cast<double>(std::max(getElementBytes(gemm.getA().getType()),
                                   getElementBytes(gemm.getB().getType())));
  const Target &target = getTarget(gemm);
  std::optional<GemmFamily> family = gemm.getVia();
  if (!family) {
    Type a = getElementTypeOrSelf(gemm.getA());
    Type b = getElementTypeOrSelf(gemm.getB());
    Type wider = getElementBytes(a) < getElementBytes(b) ? b : a;
    std::optional<ProductTypes> types = getProductTypes(
        wider, wider, getElementTypeOrSelf(gemm.getC()), gemm.getTf32());
    if (willBeSwapped(gemm))
      std::swap(m, n);
    if (!types || MatrixInstruction::getMmas(target, *types, true).empty())
      family = GemmFamily::Fma;
    else if ((target.hasWgmma() || target.hasTensorMemory()) &&
             std::fmod(m, kGroupRows) == 0 &&
             MatrixInstruction::getWgmma(*types, 8))
      family = GemmFamily::Wgmma;
    else
      family = GemmFamily::Mma;
  }

  bool isDouble = getElementBytes(gemm.getType()) == 8;
  if (family == GemmFamily::Fma) {
    double products = getShare(gemm.getResult()) * k * warps;
    usage.productInstructions += products;
    usage.doubles += isDouble ? products * kWarpSize : 0;
  } else if (family == GemmFamily::Mma) {
    // Warps that hold the same sums, or padding, multiply too.
    double sums = std::max(getShare(gemm.getResult()) * warps * kWarpSize,
                           std::ceil(m / kWarpRows) * kWarpRows * n);
    (isDouble ? usage.doubles : usage.mmaProducts) +=
        sums * k * (isDouble ? 0.5 : bytes / 2);
    usage.productInstructions += sums * k * bytes / (kWarpRows * 8 * 32);
  } else {
    bool readsA = isa<MemRefType>(gemm.getA().getType()) ||
                  (!isDecided(gemm) && gemm.getA().getDefiningOp<LoadOp>() &&
                   gemm.getA().getParentBlock() == gemm->getBlock());
    double rows = target.hasTensorMemory() ? 2 * kGroupRows : kGroupRows;
    addAsyncProduct(std::max(m, rows), n, k, bytes, rows, readsA);
    std::optional<ArrayRef<int64_t>> shape = gemm.getInstruction();
    double sideBySide = shape ? n / static_cast<double>((*shape)[1]) : 1;
    constexpr double bytesOfK = 32;
    double further = (sideBySide - 1) * m * k * bytes;
    usage.sharedBytes += readsA ? further : 0;
    usage.asyncInstructions += further / (rows * bytesOfK);
    if (needsPromotion(gemm)) {
      // Each instruction's partial sums are awaited, and then added.
      double promotions = std::ceil(k / kPromotionInterval);
      usage.instructions += promotions * getShare(gemm.getResult()) * warps;
      usage.promotions += promotions * sideBySide * m / (kWarpRows * warps);
    }
    bool isOnlyCarried =
        llvm::all_of(gemm->getUsers(), llvm::IsaPred<scf::YieldOp>) &&
        isa<BlockArgument>(gemm.getC());
    usage.productWaits +=
        (isDecided(gemm) ? gemm.getInFlight() : isOnlyCarried) ? 0 : 1;
  }
  if (family <= GemmFamily::Mma && !isDecided(gemm))
    usage.sharedBytes += 2 * std::sqrt(m * n * warps) * k * bytes;
}

void Counter::addProduct(TmemGemmOp gemm) {
  const Layout &sums = gemm.getLayout().getValue();
  auto blocks = static_cast<double>(sums.getSize(Axis::Block));
  MemRefType b = gemm.getB().getType();
  auto k = static_cast<double>(b.getDimSize(gemm.getKDim(1)));
  double n = static_cast<double>(b.getNumElements()) / k * blocks;
  // 64 rows take as long as 128, unless they are a pair's.
  double rows = 2 * kGroupRows;
  double m = static_cast<double>(sums.getShape()[0]) / blocks;
  addAsyncProduct(blocks > 1 ? m : std::ceil(m / rows) * rows, n, k,
                  static_cast<double>(getElementBytes(b)), rows * blocks,
                  gemm.getA() != nullptr);
}

void Counter::addLookahead(double trips) {
  usage.lookahead =
      usage.lookahead == 0 ? trips : std::min(usage.lookahead, trips);
}

static double countSlots(Value buffer) {
  SmallVector<Value> roots = getRoots(buffer);
  auto ring = roots.front().getDefiningOp<AllocOp>();
  return ring ? static_cast<double>(ring.getSlots().value_or(1)) : 1;
}

void Counter::addAccess(AccessOpInterface access) {
  TileWindow window = access.getWindow();
  Operation *op = access;
  auto elementBytes = static_cast<double>(getElementBytes(window.getType()));
  auto elements = static_cast<double>(llvm::product_of(window.shape));
  double share = std::ceil(elements / (warps * kWarpSize));
  for (Value value : llvm::concat<Value>(op->getResults(), op->getOperands()))
    if (auto type = dyn_cast<RankedTensorType>(value.getType())) {
      share = type.getNumElements() < llvm::product_of(window.shape)
                  ? share
                  : getShare(value);
      break;
    }
  double widest = kVectorBytes / elementBytes;
  AccessAttr plan = access.getAccessAttr();
  double width = widest;
  if (plan && !plan.getMatrix())
    width =
        static_cast<double>(std::max(plan.getWidth(), plan.getInteriorWidth()));
  double count = std::ceil(share / width) * warps;

  if (!isGlobalMemRef(window.getType())) {
    // A tile may pass through a smaller buffer, a part in each round.
    if (window.getType().hasStaticShape()) {
      double inside = std::min(
          static_cast<double>(window.getType().getNumElements()) / elements,
          1.0);
      share *= inside;
      count *= inside;
    }
    usage.instructions += count;
    // Lanes that read the same bytes get them at once.
    usage.sharedBytes +=
        std::max(std::min(share * kWarpSize, elements) * elementBytes * warps,
                 count * 64);
    return;
  }
  auto target = llvm::find_if(op->getOperands(), [](Value operand) {
    return isSharedMemRef(operand.getType());
  });
  bool fillsBuffer = target != op->operand_end();
  bool isRead = fillsBuffer || isa<LoadOp, GatherOp>(op);
  if (!isDecided(op)) {
    bool isOperand = op->getNumResults() > 0 && feedsProduct(op->getResult(0));
    usage.globalAccesses += isOperand || fillsBuffer ? 0 : count;
    usage.copiedBytes += isOperand || fillsBuffer ? elements * elementBytes : 0;
    usage.handovers += isOperand ? 0.5 : 0;
    if (isRead)
      addLookahead(1);
    return;
  }
  usage.globalAccesses += count;
  if (plan && !(plan.getBelow().empty() && plan.getAbove().empty()))
    usage.guardedAccesses += count;
  usage.copiedBytes += fillsBuffer ? elements * elementBytes : 0;
  if (!isRead)
    return;
  if (fillsBuffer && countSlots(*target) > 1)
    addLookahead(countSlots(*target) - 1);
  else if (!fillsBuffer && isa<scf::ForOp>(op->getParentOp()) &&
           llvm::any_of(op->getUsers(), llvm::IsaPred<scf::YieldOp>))
    addLookahead(1);
  else
    usage.waitsForLoad = true;
}

void Counter::addElementwise(Operation *op) {
  double count = getShare(op->getResult(0)) * warps;
  auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
  bool isFast =
      flags && flags.getFastMathFlagsAttr() &&
      arith::bitEnumContainsAny(flags.getFastMathFlagsAttr().getValue(),
                                arith::FastMathFlags::afn);
  int64_t bytes = getElementBytes(op->getResult(0).getType());
  double instructions = 1;
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp>(op) ||
      (isa<math::MathDialect>(op->getDialect()) &&
       !isa<math::FmaOp, math::AbsFOp>(op))) {
    usage.specialFunctions += count * kWarpSize;
    instructions = isFast ? 1.5 : 9;
  } else if (bytes < 4 && !isa<arith::CmpFOp, arith::CmpIOp>(op)) {
    // Narrow elements are taken in pairs.
    instructions = 0.5;
  }
  usage.instructions += count * instructions;
  if (getElementTypeOrSelf(op->getResult(0)).isF64())
    usage.doubles += count * instructions * kWarpSize;
}

void Counter::addReduction(Operation *op) {
  Value source = op->getOperand(0);
  double share = getShare(source);
  double lanes = 1;
  if (LayoutAttr layout = getLayoutAttr(source.getType()))
    for (const Digit &digit : layout.getValue().getDigitsOfDim(
             static_cast<int>(op->getAttrOfType<IntegerAttr>("dim").getInt())))
      lanes *= digit.axis == Axis::Lane ? static_cast<double>(digit.size) : 1;
  // No layout has fewer lanes along a row than a product's.
  double steps = isDecided(op) ? std::log2(lanes) : 2;
  double results =
      isa<ReduceOp, CombineOp>(op) ? getShare(op->getResult(0)) : 1;
  usage.instructions += (share + 2 * steps * results) * warps;
  usage.sharedBytes += steps * results * warps * kWarpSize * 4;
  usage.shuffles += steps;
}

void Counter::add(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<GemmOp, TmemGemmOp>([&](auto gemm) { addProduct(gemm); })
      .Case([&](AccessOpInterface access) { addAccess(access); })
      .Case([&](TmaLoadOp load) {
        usage.copiedBytes +=
            load.getCorner().empty()
                ? countBytes(load.getBuffer().getType())
                : static_cast<double>(
                      llvm::product_of(load.getBox()) *
                      getElementBytes(load.getBuffer().getType()));
        double slots = countSlots(load.getBuffer());
        usage.slots = usage.slots == 0 ? slots : std::min(usage.slots, slots);
      })
      .Case([&](TmaStoreOp store) {
        usage.copiedBytes += countBytes(store.getBuffer().getType());
        ++usage.handovers;
      })
      .Case<ReduceOp, CombineOp, ScanOp, AssociativeScanOp>(
          [&](Operation *reduction) { addReduction(reduction); })
      .Case([&](TransposeOp) {
        usage.turnsSums |= isDecided(op) && isa<GridOp>(op->getParentOp());
      })
      .Case([&](BarrierOp) { ++usage.barriers; })
      .Case([&](AllGatherOp) { ++usage.clusterBarriers; })
      .Case<ReceiveOp, AwaitReleaseOp>([&](Operation *) { ++usage.handovers; })
      .Case([&](AwaitGemmsOp wait) {
        usage.productWaits += wait.getPending() == 0 ? 1 : 0;
      })
      .Default([&](Operation *) {
        if (op->getNumResults() == 0 ||
            !isa<TensorType>(op->getResultTypes()[0]) ||
            isCheapTile(op->getResult(0)))
          return;
        if (op->hasTrait<OpTrait::Elementwise>()) {
          addElementwise(op);
        } else if (isDecided(op) && !isRematerializable(op)) {
          double moves =
              static_cast<double>(countRegisters(op->getResult(0))) * warps;
          usage.instructions += moves;
          usage.sharedBytes +=
              isa<ConvertLayoutOp>(op) ? moves * kWarpSize * 4 : 0;
        }
      });
}

void Usage::add(Operation *op, int64_t warps) { Counter(*this, warps).add(op); }
