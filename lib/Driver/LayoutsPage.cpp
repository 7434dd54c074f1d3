//===- LayoutsPage.cpp - Draws where a program's tiles live ---------------===//
//
// This file describes the launches as JSON, and the script in layouts.html
// draws them. Names reach the page only as strings of that JSON.
//
//===----------------------------------------------------------------------===//

#include "tile/Compiler/LayoutsPage.h"

#include "TiledModule.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Compiler/Pipeline.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <deque>

using namespace mlir;
using namespace tile;
namespace json = llvm::json;

static constexpr StringLiteral kPage =
#include "layouts.html.inc"
    ;

/// A picture shows at most this many rows, and as many columns.
static constexpr int64_t kMaxSide = 512;

static json::Value toText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

template <typename T>
static std::string print(T printable) {
  return llvm::formatv("{0}", printable);
}

/// The position of each element along the coordinates `dims`, with the others
/// at zero. That of any element is the sum of its row's and its column's.
static json::Array locateAlong(const Layout &layout, ArrayRef<int> dims) {
  json::Array positions;
  for (int64_t index : llvm::seq(kMaxSide)) {
    Coordinates coordinates(layout.getRank());
    for (int dim : llvm::reverse(dims)) {
      coordinates[dim] = index % layout.getShape()[dim];
      index /= layout.getShape()[dim];
    }
    if (index)
      break;
    Position position = layout.locate(coordinates);
    positions.push_back(json::Array{
        position[Axis::Register], position[Axis::Lane], position[Axis::Warp],
        position[Axis::Offset], position[Axis::Block]});
  }
  return positions;
}

static json::Object describeLayout(LayoutAttr attribute) {
  const Layout &layout = attribute.getValue();
  auto dims = llvm::to_vector(llvm::seq(layout.getRank()));
  size_t numRowDims = std::max<size_t>(dims.size(), 1) - 1;
  int64_t replicas = 1;
  for (const Digit &digit : layout.getDigits())
    replicas *= digit.isReplicated() ? digit.size : 1;
  return json::Object{
      {"text", print(Attribute(attribute))},
      {"shape", json::Array(layout.getShape())},
      {"rows", locateAlong(layout, ArrayRef(dims).take_front(numRowDims))},
      {"columns", locateAlong(layout, ArrayRef(dims).drop_front(numRowDims))},
      {"registers", layout.getSize(Axis::Register)},
      {"warps", layout.getSize(Axis::Warp)},
      {"blocks", layout.getSize(Axis::Block)},
      {"replicas", replicas},
      {"swizzle", json::Array{Swizzle::kShift, layout.getSwizzle().getMask()}}};
}

namespace {

/// The distinct "op (line N)" of some ops.
class OpList {
public:
  void add(Operation *op) {
    std::string text = op->getName().getStringRef().str();
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      text += llvm::formatv(" (line {0})", place.getLine());
    if (!llvm::is_contained(items, text))
      items.push_back(text);
  }
  json::Array toJson() const { return json::Array(items); }

private:
  SmallVector<std::string> items;
};

} // namespace

static void findAccesses(Value buffer, OpList &writers, OpList &readers,
                         bool &isLoadedAhead) {
  for (Operation *user : buffer.getUsers()) {
    if (hasEffect<MemoryEffects::Write>(user, buffer)) {
      writers.add(user);
      isLoadedAhead |= isa<CopyOp, TmaLoadOp>(user);
    } else if (hasEffect<MemoryEffects::Read>(user, buffer)) {
      readers.add(user);
    }
    for (Value view : user->getResults())
      if (isa<MemRefType>(view.getType()))
        findAccesses(view, writers, readers, isLoadedAhead);
  }
}

static json::Object describeBuffer(AllocOp alloc) {
  auto type = cast<MemRefType>(alloc.getType());
  OpList writers, readers;
  bool isLoadedAhead = false;
  findAccesses(alloc, writers, readers, isLoadedAhead);
  json::Object buffer{
      {"type", print(MemRefType::get(type.getShape(), type.getElementType()))},
      {"slots", alloc.getSlots().value_or(1)},
      {"offset", alloc.getOffset().value_or(0)},
      {"loadedAhead", isLoadedAhead},
      {"writers", writers.toJson()},
      {"readers", readers.toJson()}};
  if (LayoutAttr layout = getLayoutAttr(type)) {
    buffer["layout"] = describeLayout(layout);
    buffer["bytes"] = getBufferBytes(type);
    buffer["elementBytes"] = tile::getElementBytes(type);
  }
  return buffer;
}

static json::Object describeLaunch(LaunchOp launch) {
  llvm::MapVector<LayoutAttr, OpList> users;
  json::Array shared, tensorMemory, roles;
  launch.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto alloc = dyn_cast<AllocOp>(op))
      (isSharedMemRef(alloc.getType()) ? shared : tensorMemory)
          .push_back(describeBuffer(alloc));
    if (auto split = dyn_cast<RolesOp>(op))
      roles = json::Array(split.getWarps());
    if (auto copy = dyn_cast<CopyOp>(op); copy && copy.getLayoutAttr())
      users[copy.getLayoutAttr()].add(op);
    for (Type type : op->getResultTypes())
      if (isa<TensorType>(type) && getLayoutAttr(type) && !op->getNumRegions())
        users[getLayoutAttr(type)].add(op);
  });
  json::Array tiles;
  for (const auto &[layout, ops] : users)
    tiles.push_back(json::Object{{"layout", describeLayout(layout)},
                                 {"ops", ops.toJson()}});
  return json::Object{
      {"variant", toText(launch->getParentOfType<func::FuncOp>().getName())},
      {"location", toText(formatLocation(launch.getLoc()))},
      {"warps", launch.getWarps() + launch.getAddedWarps()},
      {"roles", std::move(roles)},
      {"sharedBytes", launch.getSharedBytes()},
      {"shared", std::move(shared)},
      {"tensorMemory", std::move(tensorMemory)},
      {"tiles", std::move(tiles)}};
}

namespace {

/// Looks at the module once its buffers have their places.
struct Observer : PassInstrumentation {
  explicit Observer(json::Array &launches) : launches(launches) {}
  void runAfterPass(Pass *pass, Operation *module) override {
    if (pass->getArgument() == "tile-allocate-shared")
      module->walk(
          [&](LaunchOp launch) { launches.push_back(describeLaunch(launch)); });
  }

  json::Array &launches;
};

} // namespace

Result<std::string> tile::drawLayouts(const Source &source,
                                      const CompileOptions &options) {
  // This checks the options, and names the programs that they select.
  Result<Compilation> selected = compile(source, options, Stage::Tile);
  if (!selected)
    return selected.error();
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  std::deque<TilingChoices> choices;
  TiledModule module(**parsed, options);
  for (const plan::Entry &entry : selected->plan.entries) {
    Result<TilingChoices> choice = chooseTilings(**parsed, entry, options);
    if (!choice)
      return choice.error();
    const Tiling &first = choices.emplace_back(std::move(*choice)).tilings[0];
    if (Status status = module.add(entry, first); !status)
      return status.error();
  }

  json::Array launches;
  PassManager manager((*parsed)->getModule().getContext());
  manager.addInstrumentation(std::make_unique<Observer>(launches));
  manager.addPass(createSymbolDCEPass());
  buildLowerToNVVMPipeline(manager, selected->plan.arch);
  if (failed(manager.run(module.getModule())))
    return (*parsed)->takeError();

  std::string data =
      print(json::Value(json::Object{{"source", toText(source.name)},
                                     {"arch", selected->plan.arch},
                                     {"launches", std::move(launches)}}));
  auto [before, after] = kPage.split("@DATA@");
  std::string page = before.str();
  // Nothing in a string may end the element that holds it.
  for (char c : data)
    page += c == '<' ? StringRef("\\u003c") : StringRef(&c, 1);
  return page + after.str();
}
