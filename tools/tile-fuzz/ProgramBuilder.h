//===- ProgramBuilder.h - The state of the program generator ----*- C++ -*-===//
//
//
// Generation is driven by demand: a statement asks for a tensor of some shape,
// and whatever is picked to produce it asks for its own operands.
//
// So that a seed means one program, no call has two arguments that both draw
// random numbers or emit ops.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_FUZZ_PROGRAMBUILDER_H
#define TILE_TOOLS_TILE_FUZZ_PROGRAMBUILDER_H

#include "Generator.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

#include <random>

namespace tile::fuzz {

/// The standard distributions differ between libraries; the engine does not.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return from(llvm::ArrayRef(choices));
  }
  template <typename Range>
  auto from(const Range &range) -> std::decay_t<decltype(range[0])> {
    return range[between(0, std::ssize(range) - 1)];
  }
  /// `count` different numbers below `limit`, in any order.
  Coordinates sample(int64_t count, int64_t limit);

  template <typename T>
  struct Option {
    int weight;
    llvm::function_ref<T()> make;
  };
  /// Calls one option, with a chance in proportion to its weight.
  template <typename T>
  T weighted(std::initializer_list<Option<T>> options) {
    int total = 0;
    for (const Option<T> &option : options)
      total += option.weight;
    const Option<T> *option = options.begin();
    for (int64_t rest = between(0, total - 1); rest >= option->weight; ++option)
      rest -= option->weight;
    return option->make();
  }

private:
  std::mt19937_64 engine;
};

using Shape = llvm::ArrayRef<int64_t>;

/// A tensor or a scalar of integers that are at most `bound` in magnitude.
struct Bounded {
  mlir::Value value;
  double bound = kMemoryBound;

  mlir::Type getElementType() const;
};

/// A tensor of real numbers, which are at most `bound` in magnitude. Two right
/// ways to compute one differ by at most `error`.
struct Real {
  mlir::Value value;
  double bound = 1;
  double error = 0;
};

/// An index that goes from about zero to `last`, in steps of `step`.
struct Index {
  mlir::Value value;
  int64_t last = 0;
  int64_t step = 1;
};
/// For each coordinate of a tile, the index to use if its value is not null.
using Hints = llvm::ArrayRef<Index>;

/// A part of a global memref that only this iteration of the grid touches.
struct Owned {
  TileWindow window;
  /// Along these, any index stays within the part.
  Coordinates freeAxes;
};

/// What the ops at the insertion point can use. All the memory in it holds
/// values within `kMemoryBound`.
struct Scope {
  std::vector<Bounded> tensors;
  /// Shared memrefs of static shape, wholly written.
  std::vector<mlir::Value> buffers;
  std::vector<Index> indices;
  std::vector<Owned> owned;
  /// How often the insertion point runs, and how deeply it is pipelined.
  int64_t repeats = 1;
  int64_t stages = 1;
  int loops = 0;
};

/// A loop whose trips and pipeline are chosen, but which is not built yet.
struct LoopPlan {
  int64_t trips;
  int64_t step;
  /// Zero for no `tile.stages`.
  int64_t stages;
};

/// The types of a product, and the bound within which its sums are exact.
struct ProductTypes {
  mlir::Type a, b, accumulator;
  bool isTf32 = false;
  /// Tensor cores may keep only 14 bits of the whole sum.
  bool isFast = false;
  double limit = 0;
};

/// What stays fixed while programs that come out too large are discarded, since
/// that would make these rare.
struct Style {
  /// Has the aligned sizes that the fastest instructions need.
  bool isTidy = false;
  /// Each grid ends with a loop of matrix products.
  bool multiplies = false;
  /// Its grids have buffers of tensor memory.
  bool namesTmem = false;
  /// Each grid begins with a computation on real numbers.
  bool hasReals = false;
  /// It reaches some of the arrays that it writes through two arguments.
  bool hasAliases = false;
  /// Each grid ends with a loop whose loads can all run ahead.
  bool streams = false;
  /// Its grids multiply tiles whose places and lengths they look up.
  bool looksUpTiles = false;
  /// Each grid is one loop of several products.
  bool hasProductGraphs = false;
  /// Each grid goes over its rows several times.
  bool rereadsRows = false;
};

class ProgramBuilder : Style {
public:
  ProgramBuilder(mlir::ModuleOp module, Random &random, const Target &target,
                 Style style);

  /// Fails if the program came out too large for the target, or too slow.
  mlir::LogicalResult build();

private:
  using Body = llvm::function_ref<llvm::SmallVector<mlir::Value>(
      const Index &, mlir::ValueRange)>;

  // Generator.cpp: grids, statements and control flow.
  void pickPalette();
  void buildLaunch();
  void buildGrid();
  void buildWorkspaceGrid();
  void enterGrid(Shape bounds, Shape steps, llvm::function_ref<void()> body);
  void buildStatement();
  void buildOutput(Bounded tensor);
  LoopPlan planLoop(int64_t step);
  mlir::ValueRange buildLoop(const LoopPlan &plan, mlir::ValueRange initial,
                             Body body, bool mayEndEarly = true);
  mlir::ValueRange buildCountingLoop(const LoopPlan &plan,
                                     mlir::ValueRange initial, Body body,
                                     bool mayEndEarly, int64_t parts);
  /// Calls `body` for each branch.
  mlir::ValueRange
  buildIf(mlir::TypeRange results,
          llvm::function_ref<llvm::SmallVector<mlir::Value>()> body);
  mlir::Value makeCondition();
  int64_t pickExtent() { return random.from(extents); }
  Coordinates pickShape();
  mlir::Type pickType();
  Bounded makeAnyTensor();
  /// Counts a tile toward the program's cost.
  void charge(Shape shape, mlir::Type type, int64_t workEach = 1);

  // Memory.cpp: arguments, views, indices and shared memory.
  mlir::Value addArgument(mlir::Type type,
                          llvm::ArrayRef<mlir::NamedAttribute> attributes);
  mlir::Value addScalarArgument(mlir::Type type, int64_t value);
  mlir::Value addMemRefArgument(Shape sizes, mlir::Type type);
  /// `memref`, or another argument that is the same array.
  mlir::TypedValue<mlir::MemRefType>
  pickAlias(mlir::TypedValue<mlir::MemRefType> memref);
  mlir::Value getConstant(int64_t value);
  /// An index of that value, which the compiler may or may not know.
  mlir::Value makeSize(int64_t value);
  mlir::OpFoldResult makeMixedSize(int64_t value);
  /// A new argument, or a view of one.
  mlir::Value makeGlobal(Shape sizes, mlir::Type type);
  mlir::Value makeSubview(Shape sizes, mlir::Type type);
  Index getOrdinal(const Index &index);
  Index shift(const Index &index, int64_t offset);
  int64_t pickOffset();
  Index pickIndex(int64_t extent);
  int64_t pickSize(int64_t reach);
  Coordinates pickDims(int64_t tileRank, int64_t rank);
  TileWindow narrowToTile(const TileWindow &window);
  TileWindow makeInput(Shape shape, mlir::Type type, Hints hints = {});
  /// With `room`, a new leading axis of that size is free.
  Owned makeOwned(Shape shape, mlir::Type type, int64_t room = 0);
  TileWindow moveAlongFreeAxes(const Owned &owned);
  /// `stages` is the depth of a coming loop that refills the buffer.
  mlir::Value allocate(Shape shape, mlir::Type type, int64_t stages = 1);
  mlir::Value makeBuffer(Shape shape, mlir::Type type, Hints hints = {});
  /// A window that may overhang `buffer`, whose rank is at least the tile's.
  TileWindow pickWindow(mlir::Value buffer, Shape shape);
  mlir::Value pickFill(mlir::Type type);
  void buildCopy(const TileWindow &source, const TileWindow &target);
  void overwrite(const TileWindow &window, Hints hints = {});

  // Tensors.cpp: values in registers.
  mlir::Value getSplat(mlir::Type type, int64_t value);
  Bounded makeScalar(mlir::Type type);
  Bounded makeTensor(Shape shape, mlir::Type type);
  Bounded produce(Shape shape, mlir::Type type);
  Bounded load(const TileWindow &window);
  Bounded convert(Bounded tensor, mlir::Type type);
  /// Brings values within `bound` if they may exceed it.
  Bounded limit(Bounded tensor, double bound = kMemoryBound);
  Bounded add(Bounded x, Bounded y);
  Bounded combine(Bounded x, Bounded y);
  Bounded makeConstant(Shape shape, mlir::Type type);
  Bounded makeUnary(Shape shape, mlir::Type type);
  Bounded makeFunction(Shape shape, mlir::Type type);
  Bounded makeSelection(Shape shape, mlir::Type type);
  /// `shape` with a coordinate to reduce along, and that coordinate.
  std::pair<Coordinates, uint32_t> pickReducedShape(Shape shape);
  /// Changes `source` so that any order of that many terms is exact, and gives
  /// it the result's bound.
  Combiner pickCombiner(Bounded &source, int64_t length);
  Bounded makeReduction(Shape shape, mlir::Type type);
  Bounded makeRearrangement(Shape shape, mlir::Type type);
  Bounded makeCall(Shape shape, mlir::Type type);
  Bounded makeLoopResult(Shape shape, mlir::Type type);
  Bounded makeRecurrence(Shape shape, mlir::Type type);

  // Scalars.cpp: integers of any magnitude, which put the facts to the test.
  mlir::Type pickIntegerType();
  mlir::Value castInteger(mlir::Value value, mlir::Type type);
  mlir::Value loadInteger(mlir::Type type);
  mlir::Value makeInteger(mlir::Type type, int depth);
  mlir::Value makeIntegerOp(mlir::Type type, int depth);
  mlir::Value makeAssumed(mlir::Value value);
  mlir::Value makeIntegerLoop(mlir::Type type, int depth);
  mlir::Value makeMisfit(int64_t size, mlir::Type type);
  void buildIntegers();

  // Reals.cpp: values that round.
  Real convertReal(Real x, mlir::Type type);
  Real makeReal(Shape shape, mlir::Type type, int depth);
  Real makeRealProduct(Shape shape);
  void buildRealOutput();

  // Collectives.cpp.
  Bounded makeScan(Shape shape, mlir::Type type);
  Bounded makeRegionScan(Shape shape, mlir::Type type);
  Bounded makeBatchedProduct(Shape shape, mlir::Type type);
  Bounded makeArgmax(Shape shape, mlir::Type type);
  Bounded makeReshape(Shape shape, mlir::Type type);
  Coordinates pickParts(int64_t size);
  Bounded makeJoin(Shape shape, mlir::Type type);
  Bounded makeSplit(Shape shape, mlir::Type type);
  void buildPrint();

  // Indexed.cpp.
  mlir::Value makeCountingRows(Shape shape, int64_t count);
  mlir::Value makeRows(Shape shape, int64_t count, bool mayRepeat);
  size_t pickRowRank(Shape shape);
  Bounded makeGather(Shape shape, mlir::Type type);
  void buildGatherCopy(mlir::Value buffer, Hints hints);
  void buildScatter(Bounded tensor);
  void buildAtomic(Bounded tensor);
  void buildAtomicRMW(Bounded tensor, Combiner combiner);
  void updateOutput(Shape shape, mlir::Type type, bool mayShare,
                    llvm::function_ref<void(const TileWindow &)> update);

  // Nibbles.cpp.
  TileWindow makeNibbleWindow(llvm::ArrayRef<Index> indices, Shape shape,
                              Shape dims);
  Bounded makeUnpacked(Shape shape, mlir::Type type);
  void buildPacked(Bounded tensor);

  // Products.cpp.
  Bounded makeProduct(Shape shape, bool inLoop);
  ProductTypes pickProductTypes(int64_t terms);
  /// A mask for an A of that shape, whose coordinate `kDim` is summed over.
  mlir::Value makeMask(Shape shape, int kDim, const Index &index);
  /// Makes the last terms of `operand` infinite or NaN, and has `mask` hide
  /// them.
  void hideSpecialValues(mlir::Value &operand, int operandKDim,
                         mlir::Value &mask, int maskKDim);

  // Streams.cpp.
  Index lookUp(const Index &index);
  mlir::Value lookUpRows(int64_t count, const Index &index);
  Bounded loadFactor(Shape shape, const Index &index);
  mlir::Value buildMergedLoop(const LoopPlan &plan, mlir::Value zeros,
                              Body addTerm);
  Bounded makeStreamedSum(Shape shape);
  // ProductGraphs.cpp.
  struct ProductGraph;
  /// A buffer that the graph has, or a new one that it fills.
  mlir::Value pickGraphBuffer(ProductGraph &graph, bool isLeft);
  Bounded makeGraphTile(ProductGraph &graph);
  void buildGraphProduct(ProductGraph &graph);
  void buildProductGraph();

  // Rows.cpp.
  struct Row;
  /// `body` gets the index, the row's tile there as i32, and the state.
  mlir::ValueRange
  buildRowLoop(const Row &row, mlir::ValueRange initial,
               llvm::function_ref<llvm::SmallVector<mlir::Value>(
                   mlir::Value, mlir::Value, mlir::ValueRange)>
                   body);
  mlir::Value buildRowStatistic(const Row &row, mlir::Value earlier);
  void buildRowGrid();

  // TensorMemory.cpp.
  struct TmemProduct;
  /// Also sets the warps and extents. `count` products go into one sum.
  TmemProduct pickTmemProduct(Datapath datapath, int64_t count);
  void multiplyInTmem(const TmemProduct &product, mlir::Value left,
                      mlir::Value right, mlir::Value sum, bool clears);
  void buildSlicedTmemGrid();
  void buildPairedTmemGrid();
  void buildTmemGrid();

  // Transfers.cpp.
  /// An entry of a new table, which is mostly up to `most`, times `grain`.
  mlir::Value lookUp(mlir::Value key, int64_t most, int64_t grain = 1);
  mlir::Value takeLoadedRows(mlir::Value parent, int64_t axis, mlir::Value key,
                             int64_t rows);
  TileWindow makeLookedUpWindow(Shape shape, mlir::Type type, mlir::Value key,
                                const Index &along);
  void addCacheHint(mlir::Operation *access);
  void fillInParts(mlir::Value buffer, const Index &trip);
  mlir::Value makeLookedUpOperand(Shape shape, mlir::Type type, mlir::Type wide,
                                  const Index &trip);
  void buildTransferGrid();

  /// All integers up to this are values of a float type.
  static double getExactLimit(mlir::Type type);

  mlir::ModuleOp module;
  Random &random;
  const Target &target;
  mlir::ImplicitLocOpBuilder b;
  mlir::func::FuncOp function;
  /// What depends on the arguments alone goes before this op.
  mlir::Operation *prologueEnd = nullptr;
  llvm::DenseMap<int64_t, mlir::Value> constants;
  /// Global memrefs that the present grid does not write.
  std::vector<mlir::Value> inputs;
  /// Those that join them after the grid.
  std::vector<mlir::Value> laterInputs;

  /// Drawing from a few sizes and types makes tiles fit each other.
  Coordinates extents;
  llvm::SmallVector<mlir::Type> types;
  int64_t warps = 0;
  std::vector<Index> gridIndices;
  Scope scope;
  /// How many more producers may ask for operands of their own.
  int fuel = 0;

  /// The integers that the one being made may use.
  std::vector<mlir::Value> integers;
  /// While it is set, new arguments of floats hold real numbers from it up
  /// to 1.
  std::optional<int64_t> leastReal;

  int64_t sharedBytes = 0;
  int64_t codeSize = 0;
  int64_t work = 0;
  bool isTooLarge = false;
};

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_PROGRAMBUILDER_H
