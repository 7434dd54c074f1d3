//===- Frame.h - The interpreter's values and state -------------*- C++ -*-===//

#ifndef TILE_LIB_REFERENCE_FRAME_H
#define TILE_LIB_REFERENCE_FRAME_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/SymbolTable.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Reference/Interpreter.h"

#include <atomic>
#include <mutex>

namespace tile::reference {

std::optional<ElementType> findElementType(mlir::Type type);
/// Of a value whose type has been checked.
inline ElementType getElementType(mlir::Value value) {
  return findElementType(value.getType()).value_or(ElementType::I64);
}

/// Bounds the memory that a mistyped shape can ask for.
inline bool isTooLargeForTile(llvm::ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t size : shape)
    count *= static_cast<double>(size);
  return count > 1 << 26;
}

/// A scalar, or an element of a tile.
struct Element {
  uint64_t bits = 0;
  bool isDefined = true;
};
constexpr Element kUndefined = {0, false};

/// A tensor in row-major order, a scalar, or a token's product.
struct Tile {
  mlir::Type type;
  llvm::SmallVector<Element, 1> elements;
};

/// Zeros whose pages cost nothing until they are touched; null on failure.
std::shared_ptr<std::byte> allocateZeros(int64_t count, int64_t bytesEach);

/// An allocation, or all the storage behind an argument.
struct Buffer {
  std::byte *data = nullptr;
  int64_t size = 0;
  /// The position to which `memref.reinterpret_cast` adds its offset.
  int64_t origin = 0;
  /// An allocation's data, and a flag for each element. An argument has
  /// neither, and must stay defined.
  std::shared_ptr<std::byte> storage, defined;
  /// For each element, 64 bits on which iterations have touched it.
  std::shared_ptr<std::byte> touches;
  bool isLive = true;
};

/// Maps coordinates to `offset` plus each one times its stride.
struct Strided {
  int64_t offset = 0;
  Coordinates strides;

  static Strided getRowMajor(llvm::ArrayRef<int64_t> shape);
};

/// A row-major tile, seen as lines along one coordinate.
struct Lines {
  Lines(llvm::ArrayRef<int64_t> shape, unsigned dim)
      : length(shape[dim]), stride(Strided::getRowMajor(shape).strides[dim]) {}

  /// Lines are numbered in the row-major order of the other coordinates.
  size_t locate(size_t line, size_t index) const {
    return (((line / stride * length) + index) * stride) + (line % stride);
  }

  size_t length;
  size_t stride;
};

/// How an element is accessed. Iterations may share one if all do the same
/// to it, unless that is `kWrite`.
using Touch = uint8_t;
constexpr Touch kRead = 0;
constexpr Touch kWrite = 1;
/// Plus the number of the combiner's `arith` op.
constexpr Touch kAtomic = 2;

/// Combines two elements of that type.
using Combination = std::function<Element(Element, Element)>;
Combination findCombination(Combiner combiner, ElementType type);

struct Remap;

/// A memref.
struct View : Strided {
  Coordinates sizes;
  std::shared_ptr<Buffer> buffer;
  /// Stands in for the strides, in a `tile.view`.
  std::shared_ptr<const Remap> remap = {};
  /// It has broken a rule in a grid, and holds nothing whatever its sizes.
  bool isVoid = false;

  /// Whether the sizes and strides are ones that `type` allows.
  bool matches(mlir::MemRefType type) const;
};

struct Remap {
  View source;
  mlir::AffineMap map;
  Coordinates symbols;
};

using Datum = std::variant<std::shared_ptr<const Tile>, View>;
using Data = llvm::SmallVector<Datum, 2>;

/// Calls `visit` with both images of each coordinate, in row-major order.
template <typename Visitor>
void forEachPair(llvm::ArrayRef<int64_t> shape, const Strided &a,
                 const Strided &b, Visitor &&visit) {
  auto walk = [&](auto &self, size_t dim, int64_t x, int64_t y) -> void {
    for (int64_t i = 0; i < shape[dim]; ++i) {
      int64_t nextX = x + i * a.strides[dim];
      int64_t nextY = y + i * b.strides[dim];
      if (dim + 1 == shape.size())
        visit(nextX, nextY);
      else
        self(self, dim + 1, nextX, nextY);
    }
  };
  if (shape.empty())
    visit(a.offset, b.offset);
  else
    walk(walk, 0, a.offset, b.offset);
}

/// Why a program stopped. Threads do not emit diagnostics themselves.
struct Fault {
  mlir::Operation *op;
  std::string message;
};

/// What all frames of a run share.
struct Run {
  InterpreterOptions options;
  mlir::SymbolTable symbols;
  /// Iterations are numbered from 1, on through all grids.
  uint64_t firstIterationOfGrid = 1;
  std::atomic<uint64_t> lastIteration = 0;
  /// Held for the whole of each `tile.atomic`, and of each `tile.print`.
  std::mutex atomicMutex;
  std::mutex printMutex;

  /// The present grid has a `tile.atomic_rmw`. Its iterations then run one at a
  /// time, so that what they return is the same in every run.
  bool isSerial = false;
  /// The iterations that have released, and the last one to acquire.
  llvm::DenseSet<uint64_t> releasers;
  uint64_t acquirer = 0;
};

/// The values of one call, or of one iteration of a grid.
///
/// Frames run on several threads, in a context that may not be thread-safe, so
/// they must not create types or attributes.
class Frame {
public:
  explicit Frame(Run &run, const Frame *parent = nullptr)
      : run(run), parent(parent), depth(parent ? parent->depth + 1 : 0),
        iteration(parent ? parent->iteration : 0) {}

  /// Runs a region's block, and replaces `data`, its arguments, by the
  /// operands of its terminator.
  void runRegion(mlir::Region &region, Data &data);

  /// The first fault. After one, results are placeholders and nothing more is
  /// run.
  std::optional<Fault> fault;

private:
  void fail(const llvm::Twine &message);
  /// False in a helper that a grid has called, where an op cannot see what the
  /// host knows.
  bool seesLaunch() const {
    return !iteration || current->getParentOfType<GridOp>();
  }
  /// For a broken rule about `inputs`: fails if a launch would.
  void failIfChecked(mlir::ValueRange inputs, const llvm::Twine &message);
  /// Shows the values to those who have asked for them.
  void report(mlir::ValueRange range) const;

  const Datum &get(mlir::Value value) const;
  Data get(mlir::ValueRange range) const;
  const Tile &getTile(mlir::Value value) const {
    return *std::get<0>(get(value));
  }
  const View &getView(mlir::Value value) const {
    return std::get<View>(get(value));
  }
  /// An integer that steers the program, and so must be defined.
  int64_t getInteger(mlir::Value value);
  /// `sizes`, with `dynamic` in place of the dynamic ones.
  Coordinates getMixed(llvm::ArrayRef<int64_t> sizes, mlir::ValueRange dynamic);

  void set(mlir::Value value, Datum datum) { values[value] = std::move(datum); }
  void set(mlir::ValueRange range, const Data &data);
  /// Defines a tile of zeros for the caller to fill in.
  llvm::MutableArrayRef<Element> define(mlir::Value value);

  // Interpreter.cpp.
  void execute(mlir::Operation *op);
  bool executeControlFlow(mlir::Operation *op);
  void executeGrid(GridOp grid);

  // Elementwise.cpp.
  bool executeElementwise(mlir::Operation *op);
  void checkRightOperand(mlir::Operation *op);
  void executeReduce(ReduceOp reduce);
  void executeScan(ScanOp scan);

  // Collectives.cpp.
  bool executeCollective(mlir::Operation *op);
  void executeCombine(CombineOp combine);
  void executeRegionScan(AssociativeScanOp scan);
  /// The scalars at one place of several tiles.
  Data getElements(mlir::ValueRange tiles, size_t place) const;
  void executePrint(PrintOp print);

  // Tiles.cpp.
  bool executeOnTiles(mlir::Operation *op);
  template <typename ProductOp>
  void executeProduct(ProductOp op);
  void executeDynamicSlice(DynamicSliceOp slice);
  void executeAssume(AssumeOp assume);

  // Views.cpp.
  bool executeOnViews(mlir::Operation *op);
  void allocate(mlir::Value memref, mlir::ValueRange dynamicSizes);
  View takeSubview(mlir::memref::SubViewOp op);
  View castView(mlir::memref::CastOp op);
  /// For a subview or a cast that is untrue.
  void makeVoid(View &view, const llvm::Twine &message);
  View reinterpret(mlir::memref::ReinterpretCastOp op);
  View collapse(mlir::memref::CollapseShapeOp op);
  View expand(mlir::memref::ExpandShapeOp op);

  // Remaps.cpp.
  View remap(ViewOp op);
  /// The places in the tile and in the buffer of each element that is inside.
  std::vector<std::pair<int64_t, int64_t>> locate(const TileWindow &window);

  // Memory.cpp.
  bool executeOnMemory(mlir::Operation *op);
  /// Visits the elements of a window that lie inside its memref, with their
  /// place in the tile and in the buffer.
  /// `shift` is added to the index along `shiftedAxis`.
  template <typename Visitor>
  void forEachInside(const TileWindow &window, Touch touch, Visitor &&visit,
                     int64_t shiftedAxis = 0, int64_t shift = 0);
  /// The same for a gather, a scatter or an atomic.
  template <typename Visitor>
  void forEachInside(const IndexedAccess &access, Touch touch, Visitor &&visit);
  void put(const Buffer &buffer, ElementType type, int64_t position,
           Element element);
  void gatherRows(mlir::Operation *op, llvm::MutableArrayRef<Element> tile);
  void executeScatter(ScatterOp scatter);
  void executeAtomic(AtomicOp atomic);
  void executeAtomicRMW(AtomicRMWOp atomic);
  /// Both leave alone the elements that lie outside the memref.
  void read(const TileWindow &window, llvm::MutableArrayRef<Element> tile);
  void write(const TileWindow &window, llvm::ArrayRef<Element> tile);

  Run &run;
  const Frame *parent;
  unsigned depth;
  /// Zero outside grids.
  uint64_t iteration;
  mlir::Operation *current = nullptr;
  llvm::DenseMap<mlir::Value, Datum> values;
};

} // namespace tile::reference

#endif // TILE_LIB_REFERENCE_FRAME_H
