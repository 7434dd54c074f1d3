//===- GemmFamilies.cpp - Which instructions can compute a product --------===//

#include "Dispatch/GemmFamilies.h"

#include "Layouts/TmemLayouts.h"
#include "PassSupport.h"
#include "Transfers/Im2col.h"
#include "Transfers/TmaLegality.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Layout/Shared.h"
#include "tile/Target/TensorMemory.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace {

/// What a family is asked about.
struct Product {
  GemmOp gemm;
  const Target &target;
  Facts &facts;
};

using Choice = llvm::Expected<MatrixInstruction>;

struct Family {
  GemmFamily kind;
  /// The instruction, or the reason why there is none.
  Choice (*choose)(Product &);
};

} // namespace

static llvm::Error refuseTypes(Product &product) {
  Type a = getElementTypeOrSelf(product.gemm.getA());
  Type b = getElementTypeOrSelf(product.gemm.getB());
  if (a != b)
    return refuse("A and B have different types, {0} and {1}", a, b);
  return refuse("{0} has no such instruction for {1} operands with an {2} "
                "accumulator{3}",
                product.target.name, a,
                getElementTypeOrSelf(product.gemm.getC()),
                a.isF32() && !product.gemm.getTf32() ? ", and tf32 was not "
                                                       "asked for"
                                                     : "");
}

static Choice chooseFma(Product &) { return MatrixInstruction::getFma(); }

static llvm::Error checkVolta(GemmOp gemm) {
  if (gemm.getTransposeA())
    return refuse("m8n8k4 needs an A that is not transposed");
  if (gemm.getM() % 16 != 0 || gemm.getN() % 16 != 0 || gemm.getK() % 4 != 0)
    return refuse("m8n8k4 needs m and n to be multiples of 16 and k of 4, but "
                  "the tile is {0}x{1}x{2}",
                  gemm.getM(), gemm.getN(), gemm.getK());
  return llvm::Error::success();
}

static std::vector<MatrixInstruction>
getMmas(GemmOp gemm, std::optional<ProductTypes> types) {
  if (!types)
    return {};
  return MatrixInstruction::getMmas(getTarget(gemm), *types,
                                    gemm.getTransposeB());
}

static Choice chooseMma(Product &product) {
  GemmOp gemm = product.gemm;
  std::vector<MatrixInstruction> instructions =
      getMmas(gemm, getProductTypes(gemm));
  if (instructions.empty())
    return refuseTypes(product);
  if (product.target.capability == 70) {
    if (llvm::Error error = checkVolta(gemm))
      return error;
    // No layout of registers suits its B.
    if (OpBuilder builder(gemm); isa<TensorType>(gemm.getB().getType()))
      gemm.getBMutable().assign(
          stageInShared(builder, gemm.getLoc(), gemm.getB()));
  }
  // Rows and columns can be padded, but padding in K would join the sum.
  for (MatrixInstruction &instruction : instructions)
    if (gemm.getK() % instruction.getK() == 0)
      return instruction;
  return refuse("k = {0} is not a multiple of {1}", gemm.getK(),
                instructions.back().getK());
}

/// False if TMA could fill the buffer behind `memref` through a view only in
/// narrower panels.
static bool suitsFills(Value memref, const Panels &panels, Facts &facts) {
  for (Value buffer : getRoots(memref))
    for (Operation *user : buffer.getUsers()) {
      auto copy = dyn_cast<CopyOp>(user);
      if (!copy || !isView(copy.getSource().getType()) ||
          copy.getTileShape() != cast<MemRefType>(buffer.getType()).getShape())
        continue;
      std::optional<Panels> widest = llvm::expectedToOptional(
          Im2colCopy::findPanels(copy, panels.inner, facts));
      if (widest && widest->bytes < panels.bytes)
        return false;
    }
  return true;
}

/// The coordinate along which a copy can fill a whole buffer by vectors.
static std::optional<int> findFilledDim(Value buffer, Facts &facts) {
  for (Operation *user : buffer.getUsers())
    if (auto copy = dyn_cast<CopyOp>(user);
        copy && buffer.getDefiningOp<AllocOp>() &&
        isGlobalMemRef(copy.getSource().getType()) &&
        copy.getTileShape().size() == 2 &&
        !copy.getTargetWindow().getDimsAttr())
      if (WindowAnalysis source(copy.getSourceWindow(), facts);
          source.interiorWidth > 1)
        return source.dim;
  return std::nullopt;
}

/// The panels in which wgmma or tcgen05 can read a shared operand, of which one
/// instruction takes `span` rows or columns.
static llvm::Expected<Panels> choosePanels(Product &product, unsigned operand,
                                           int64_t span) {
  constexpr int64_t kBytes = 32;
  constexpr int64_t atomRows = 8;
  Value memref = product.gemm->getOperand(operand);
  const char *name = operand == 0 ? "A" : "B";
  int64_t elementBytes = getElementBytes(memref.getType());
  SharedView view = SharedView::get(memref);
  if (view.steps != Coordinates{1, 1} || view.dims[0] == view.dims[1])
    return refuse("{0} is a view with steps", name);
  SmallVector<Fact> origin = SharedView::getOrigin(memref, product.facts);
  int kDim = view.dims[product.gemm.getKDim(operand)];
  int otherDim = view.dims[1 - product.gemm.getKDim(operand)];

  // wgmma swizzles the final address, so its operand may start at any row.
  int64_t firstRows = product.target.hasWgmma() ? 1 : atomRows;
  auto isReadable = [&](const Panels &panels) {
    bool alongK = panels.inner == kDim && panels.rows == otherDim;
    // wgmma transposes only 16-bit operands.
    bool acrossK = panels.inner == otherDim && panels.rows == kDim &&
                   (elementBytes == 2 || product.target.hasTensorMemory());
    int64_t unit = (alongK ? kBytes : panels.bytes) / elementBytes;
    // wgmma can also read a part of a panel's width.
    if (acrossK && product.target.hasWgmma() && unit % span == 0)
      unit = span;
    return (alongK || (acrossK && span % unit == 0)) &&
           panels.hasWideAtoms == (acrossK && elementBytes == 4) &&
           panels.bytes >= kBytes && origin[panels.inner].isMultipleOf(unit) &&
           origin[panels.rows].isMultipleOf(firstRows) &&
           view.bufferShape[panels.rows] % atomRows == 0;
  };
  if (LayoutAttr fixed = getLayoutAttr(memref.getType())) {
    std::optional<Panels> panels =
        Panels::match(fixed.getValue(), elementBytes);
    if (panels && isReadable(*panels))
      return *panels;
    return refuse("the layout of {0}'s buffer is not one that it reads", name);
  }
  // Rows as they arrive, or else as the program wrote them, need no
  // transposition on the way in.
  int written = std::max(kDim, otherDim);
  for (int inner :
       {findFilledDim(memref, product.facts).value_or(written), written, kDim})
    for (int64_t bytes : {128, 64, 32}) {
      Panels panels{inner, inner == kDim ? otherDim : kDim, bytes,
                    /*hasWideAtoms=*/inner != kDim && elementBytes == 4 &&
                        bytes == 128};
      if (view.bufferShape[inner] * elementBytes % bytes == 0 &&
          isReadable(panels) && suitsFills(memref, panels, product.facts))
        return panels;
    }
  return refuse("{0} does not lie on multiples of {1}32 bytes in {2}", name,
                firstRows > 1 ? "8 rows and " : "",
                firstRows > 1 ? "its buffer"
                              : "a buffer with a multiple of 8 rows");
}

/// Gives a readable shared operand its panels.
static void layOutOperand(Product &product, unsigned operand, int64_t span) {
  Value memref = product.gemm->getOperand(operand);
  setBufferLayout(memref, llvm::cantFail(choosePanels(product, operand, span))
                              .getLayout(SharedView::get(memref).bufferShape,
                                         getElementBytes(memref.getType())));
}

/// True if a copy fills A's buffer across K, and wgmma cannot read it so. Such
/// an operand has not been repacked, but is transposed on its way into
/// registers.
static bool arrivesAcrossK(Product &product) {
  Value buffer = product.gemm.getA();
  if (getElementBytes(buffer.getType()) == 2 || !product.target.hasWgmma())
    return false;
  int kDim = product.gemm.getKDim(0);
  return findFilledDim(buffer, product.facts) == 1 - kDim ||
         llvm::any_of(buffer.getUsers(), [&](Operation *user) {
           auto copy = dyn_cast<CopyOp>(user);
           return copy && isView(copy.getSource().getType()) &&
                  WindowAnalysis(copy.getSourceWindow(), product.facts).dim !=
                      kDim;
         });
}

/// Puts B, and a shared A, where wgmma or tcgen05 reads them. Changes nothing
/// if it cannot.
static llvm::Error placeOperands(Product &product,
                                 const MatrixInstruction &instruction) {
  GemmOp gemm = product.gemm;
  std::array spans = {instruction.getM(), instruction.getN()};
  auto getPanels = [&](unsigned operand) {
    return choosePanels(product, operand, spans[operand]);
  };
  auto isShared = [&](unsigned operand) {
    return isSharedMemRef(gemm->getOperand(operand).getType());
  };
  for (unsigned operand : {0, 1})
    if (isShared(operand))
      if (llvm::Error error = getPanels(operand).takeError())
        return error;

  OpBuilder builder(gemm);
  if (isShared(0) && arrivesAcrossK(product))
    gemm.getAMutable().set(LoadOp::create(builder, gemm.getLoc(),
                                          TileWindow::getWhole(gemm.getA())));
  for (unsigned operand : {1, 0}) {
    OpOperand &use = gemm->getOpOperand(operand);
    // A may share its buffer with B, which needed it the other way round.
    if (isShared(operand) && llvm::errorToBool(getPanels(operand).takeError()))
      use.set(LoadOp::create(builder, gemm.getLoc(),
                             TileWindow::getWhole(use.get())));
    if (!isShared(operand) && operand == 0)
      continue;
    if (!isShared(operand))
      use.set(stageInShared(builder, gemm.getLoc(), use.get()));
    layOutOperand(product, operand, spans[operand]);
  }
  return llvm::Error::success();
}

/// True if a thread has room for a wgmma's partial sums beside the accumulator.
static bool canPromote(GemmOp gemm, const MatrixInstruction &instruction) {
  constexpr int64_t workingRegisters = 40;
  // Narrower instructions would lose more than a spill does.
  constexpr int64_t narrowest = 32;
  int64_t warps = getWarps(gemm);
  int64_t accumulator = gemm.getM() * gemm.getN() / (warps * kWarpSize);
  int64_t operand = isa<TensorType>(gemm.getA().getType())
                        ? gemm.getM() * gemm.getK() / (4 * warps * kWarpSize)
                        : 0;
  return instruction.getN() <= narrowest ||
         accumulator + operand + countRegisters(instruction.c, gemm.getType()) +
                 workingRegisters <=
             getRoleRegisters(warps, /*blocks=*/1)[0];
}

static Choice chooseWgmma(Product &product) {
  constexpr int64_t groupWarps = 4;
  constexpr int64_t groupRows = 64;
  GemmOp gemm = product.gemm;
  if (!product.target.hasWgmma())
    return refuse("it needs sm_90, not {0}", product.target.name);
  std::optional<ProductTypes> types = getProductTypes(gemm);
  std::optional<MatrixInstruction> narrowest =
      types ? MatrixInstruction::getWgmma(*types, 8) : std::nullopt;
  if (!narrowest)
    return refuseTypes(product);
  int64_t warps = getWarps(gemm);
  if (warps % groupWarps != 0)
    return refuse("{0} warps are not whole groups of 4", warps);
  if (gemm.getM() % groupRows != 0 || gemm.getK() % narrowest->getK() != 0)
    return refuse("it needs m to be a multiple of 64 and k of {0}, but the "
                  "tile is {1}x{2}x{3}",
                  narrowest->getK(), gemm.getM(), gemm.getN(), gemm.getK());

  // Groups take rows while there are any, and then share out the columns.
  int64_t groups = warps / groupWarps;
  int64_t sideBySide = groups / std::gcd(groups, gemm.getM() / groupRows);
  for (int64_t n = gemm.getN() / sideBySide; n > 0; --n) {
    if (gemm.getN() % (n * sideBySide) != 0)
      continue;
    std::optional<MatrixInstruction> instruction =
        MatrixInstruction::getWgmma(*types, n);
    // ptxas needs room for one instruction's accumulator, and some to spare.
    if (!instruction || countRegisters(instruction->c, gemm.getType()) + 32 >
                            getRegisterLimit(warps * kWarpSize))
      continue;
    if (needsPromotion(gemm) && !canPromote(gemm, *instruction))
      continue;
    if (llvm::Error error = placeOperands(product, *instruction))
      return error;
    return *instruction;
  }
  return refuse("n = {0} does not split into multiples of 8 among {1} "
                "warpgroups",
                gemm.getN(), sideBySide);
}

static Choice chooseTcgen05(Product &product) {
  GemmOp gemm = product.gemm;
  if (!product.target.hasTensorMemory())
    return refuse("it needs sm_100, not {0}", product.target.name);
  std::optional<ProductTypes> types = getProductTypes(gemm);
  if (!types || !tmem::getKind(*types) ||
      (tmem::getKind(*types) == tmem::Kind::I8 &&
       !product.target.hasIntegerTcgen05()))
    return refuseTypes(product);
  int64_t k = tmem::kBytesOfK / getElementBytes(gemm.getA().getType());
  if (gemm.getM() % tmem::kRowsOfF != 0 ||
      gemm.getN() % tmem::kColumnStep != 0 || gemm.getK() % k != 0)
    return refuse("it needs m to be a multiple of 64, n of 8 and k of {0}, but "
                  "the tile is {1}x{2}x{3}",
                  k, gemm.getM(), gemm.getN(), gemm.getK());
  int64_t m = tmem::chooseRows(gemm.getM());
  if (llvm::Error error =
          tmem::getRegisterLayout(gemm.getType().getShape(), m, getWarps(gemm))
              .takeError())
    return error;
  // A pinned product may share columns; their allocation has the last word.
  int64_t columns = gemm.getM() / m * gemm.getN() +
                    countTakenColumns(gemm->getParentOfType<LaunchOp>());
  if (!gemm.getVia() && columns > tmem::kColumns)
    return refuse("the grid could need {0} columns of tensor memory, but the "
                  "limit is {1}",
                  columns, tmem::kColumns);

  int64_t n = tmem::chooseColumns(*types, gemm.getN());
  MatrixInstruction instruction{Layout({m, k}), Layout({k, n}),
                                tmem::getLayout({m, n}, m)};
  if (llvm::Error error = placeOperands(product, instruction))
    return error;
  return instruction;
}

/// Checks that an A in registers is better off in tensor than in shared memory.
static llvm::Error checkTmemOperand(GemmOp gemm) {
  if (gemm.getTransposeA())
    return refuse("it is transposed");
  Operation *source = gemm.getA().getDefiningOp();
  while (source && source->hasTrait<OpTrait::Elementwise>() &&
         source->getNumOperands() == 1)
    source = source->getOperand(0).getDefiningOp();
  if (auto load = dyn_cast_if_present<LoadOp>(source);
      load && isGlobalMemRef(load.getSource().getType()))
    return refuse("it comes straight from global memory");
  ArrayRef<int64_t> instruction = gemm.getInstruction().value();
  // The ISA allows steps of 8 here, but NVIDIA's own library does not.
  if (instruction[0] == tmem::kRowsOfD && instruction[1] % 16 != 0)
    return refuse("n = {0} is not a multiple of 16", instruction[1]);

  ShapedType type = gemm.getA().getType();
  Layout buffer = tmem::getOperandLayout(
      type.getShape(), tmem::getLayout(type.getShape(), instruction[0]),
      getElementBytes(type));
  if (buffer.getSize(Axis::Offset) +
          countTakenColumns(gemm->getParentOfType<LaunchOp>()) >
      tmem::kColumns)
    return refuse("the columns could run out");
  return tmem::getRegisterLayout(type.getShape(), buffer, getWarps(gemm))
      .takeError();
}

void tile::placeTcgen05Operand(GemmOp gemm, Facts &facts) {
  if (gemm.getVia() != GemmFamily::Tcgen05 ||
      !isa<TensorType>(gemm.getA().getType()))
    return;
  OpBuilder builder(gemm);
  if (llvm::Error error = checkTmemOperand(gemm)) {
    explainRefusal(gemm, "A cannot go through tensor memory: " +
                             llvm::toString(std::move(error)));
    gemm.getAMutable().assign(
        stageInShared(builder, gemm.getLoc(), gemm.getA()));
    Product product{gemm, getTarget(gemm), facts};
    layOutOperand(product, 0, gemm.getInstruction()->front());
    return;
  }
  explainChoice(gemm, "A goes through tensor memory");
  Value buffer =
      createTmemBuffer(builder, gemm.getLoc(), gemm.getA().getType());
  StoreOp::create(builder, gemm.getLoc(), gemm.getA(),
                  TileWindow::getWhole(buffer));
  gemm.getAMutable().assign(buffer);
}

bool tile::stageWgmmaOperand(GemmOp gemm, Facts &facts) {
  Value tile = gemm.getA();
  OpBuilder builder(gemm);
  builder.setInsertionPointAfterValue(tile);
  Value buffer = stageInShared(builder, gemm.getLoc(), tile);
  gemm.getAMutable().assign(buffer);
  Product product{gemm, getTarget(gemm), facts};
  int64_t span = gemm.getInstruction()->front();
  if (!llvm::errorToBool(choosePanels(product, 0, span).takeError())) {
    layOutOperand(product, 0, span);
    return true;
  }
  gemm.getAMutable().assign(tile);
  buffer.user_begin()->erase();
  buffer.getDefiningOp()->erase();
  return false;
}

/// Fastest first.
static constexpr Family kFamilies[] = {
    {GemmFamily::Tcgen05, chooseTcgen05},
    {GemmFamily::Wgmma, chooseWgmma},
    {GemmFamily::Mma, chooseMma},
    {GemmFamily::Fma, chooseFma},
};

static std::string describe(GemmFamily family, const MatrixInstruction &chosen,
                            const Target &target) {
  if (family == GemmFamily::Fma)
    return "FMA";
  if (target.capability == 70)
    return "mma.sync.m8n8k4";
  return llvm::formatv("{0}.m{1}n{2}k{3}",
                       family == GemmFamily::Mma ? StringRef("mma.sync")
                                                 : stringifyGemmFamily(family),
                       chosen.getM(), chosen.getN(), chosen.getK());
}

LogicalResult tile::dispatchGemm(GemmOp gemm, Facts &facts) {
  Product product{gemm, getTarget(gemm), facts};
  if (isTmemRef(gemm.getA().getType()))
    gemm.setVia(GemmFamily::Tcgen05);
  // So short a sum is its own partial sum.
  if (needsPromotion(gemm) && isZero(gemm.getC()) &&
      gemm.getK() <= kPromotionInterval)
    gemm->setAttr(kPrecisionAttr,
                  StringAttr::get(gemm.getContext(), kFastPrecision));
  std::optional<GemmFamily> pin = gemm.getVia();
  for (const Family &family : kFamilies) {
    if (pin ? pin != family.kind
            : family.kind == GemmFamily::Tcgen05 &&
                  !product.target.hasTensorMemory())
      continue;
    StringRef name = stringifyGemmFamily(family.kind);
    Choice choice = family.choose(product);
    if (!choice) {
      std::string reason = llvm::toString(choice.takeError());
      if (pin)
        return gemm.emitOpError() << "cannot use " << name << ": " << reason;
      explainRefusal(gemm, "gemm cannot use " + name + ": " + reason);
      continue;
    }
    gemm.setVia(family.kind);
    gemm.setInstruction(
        ArrayRef<int64_t>{choice->getM(), choice->getN(), choice->getK()});
    explainChoice(gemm, "gemm uses " +
                            describe(family.kind, *choice, product.target));
    if (family.kind != GemmFamily::Fma && needsPromotion(gemm))
      explainChoice(gemm, "partial sums are promoted to f32");
    return success();
  }
  llvm_unreachable("FMA takes every product");
}

/// What keeps a product off mma.sync, if its author can change that.
static std::optional<std::string> findMendableObstacle(GemmOp gemm,
                                                       Facts &facts) {
  // How A lies is given by the problem, and Volta cannot turn it cheaply.
  if (gemm.getTransposeA() && !getTarget(gemm).hasLdmatrix())
    return std::nullopt;
  if (!getMmas(gemm, getProductTypes(gemm)).empty()) {
    Product product{gemm, getTarget(gemm), facts};
    return llvm::toString(chooseMma(product).takeError());
  }
  Type a = getElementTypeOrSelf(gemm.getA());
  Type b = getElementTypeOrSelf(gemm.getB());
  Type sum = getElementTypeOrSelf(gemm.getC());
  // Operands or sums that are wider than tensor cores take are meant to be.
  Type wider = a.getIntOrFloatBitWidth() < b.getIntOrFloatBitWidth() ? b : a;
  Builder builder(gemm);
  Type usual =
      a.isInteger() ? Type(builder.getI32Type()) : builder.getF32Type();
  if (sum.getIntOrFloatBitWidth() > usual.getIntOrFloatBitWidth())
    usual = sum;
  if (getMmas(gemm, getProductTypes(wider, wider, usual, gemm.getTf32()))
          .empty())
    return std::nullopt;
  if (usual == sum)
    return llvm::formatv("k = {0} is not a multiple of 8", gemm.getK());
  return llvm::formatv("the accumulator is {0}, and not {1}", sum, usual);
}

void tile::warnIfMendable(GemmOp gemm, Facts &facts) {
  if (std::optional<std::string> obstacle = findMendableObstacle(gemm, facts))
    emitWarning(gemm.getLoc())
        << "this product runs by FMA, far slower than on tensor cores: "
        << *obstacle << " ('via fma' says that this is meant)";
}
