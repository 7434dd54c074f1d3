//===- ProductGraphs.cpp - Loops of several dependent products ------------===//
//
// These are what the scheduler reorders. Products feed each other through
// arithmetic, share buffers, and add to accumulators that are scaled or read.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"

#include "tile/Dialect/Tile/IR/AttributeRules.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

static constexpr int64_t kMostProducts = 7;
/// What an accumulator may reach, well within what f32 holds exactly.
static constexpr double kSumBound = 0x1p20;

/// The values of one iteration. Tiles are rows x side, and each B is square.
struct ProgramBuilder::ProductGraph {
  int64_t rows;
  int64_t side;
  Type element;
  Index index = {};
  std::vector<Value> lefts = {};
  std::vector<Value> rights = {};
  std::vector<Bounded> tiles = {};
  std::vector<Value> sums = {};
  /// An A that the loop carries, if it does.
  Value operand = {};
};

Value ProgramBuilder::pickGraphBuffer(ProductGraph &graph, bool isLeft) {
  std::vector<Value> &known = isLeft ? graph.lefts : graph.rights;
  if (!known.empty() && (known.size() > 2 || random.percent(isLeft ? 70 : 45)))
    return random.from(known);
  Coordinates shape = {isLeft ? graph.rows : graph.side, graph.side};
  std::array<Index, 2> hints = {graph.index};
  if (isLeft)
    hints = {gridIndices.front(), graph.index};
  Value buffer = allocate(shape, graph.element);
  CopyOp::create(b, makeInput(shape, graph.element, hints),
                 TileWindow::getWhole(buffer));
  return known.emplace_back(buffer);
}

/// Arithmetic on a recent tile, of the kinds that stand between products.
Bounded ProgramBuilder::makeGraphTile(ProductGraph &graph) {
  Bounded tile =
      random.percent(60) ? graph.tiles.back() : random.from(graph.tiles);
  Type type = tile.value.getType();
  Type f32 = b.getF32Type();
  auto spread = [&](Bounded vector, uint32_t dim) -> Bounded {
    return {BroadcastOp::create(b, type, vector.value, dim), vector.bound};
  };
  return random.weighted<Bounded>(
      {{4, [&] { return tile; }},
       {2, [&] { return add(tile, random.from(graph.tiles)); }},
       {2,
        [&] {
          Value top =
              ReduceOp::create(b, RankedTensorType::get(graph.rows, f32),
                               Combiner::MaxNumF, tile.value, 1);
          return add(tile, spread({top, tile.bound}, 1));
        }},
       {2,
        [&] {
          return add(tile,
                     spread(load(makeInput(graph.side, f32, graph.index)), 0));
        }},
       {1, [&] {
          bool isThen = true;
          ValueRange picked = buildIf(type, [&] {
            return SmallVector<Value>{std::exchange(isThen, false)
                                          ? arith::NegFOp::create(b, tile.value)
                                          : tile.value};
          });
          return Bounded{picked.front(), tile.bound};
        }}});
}

void ProgramBuilder::buildGraphProduct(ProductGraph &graph) {
  auto multiply = [&](Value a, Value other, Value c) {
    charge(cast<ShapedType>(c.getType()).getShape(), c.getType());
    auto gemm = GemmOp::create(b, TypeRange(c.getType()), {a, other, c});
    if (random.percent(10))
      gemm->setAttr(kDelayAttr, b.getI64IntegerAttr(random.percent(70)));
    if (random.percent(15))
      gemm->setAttr(kOrderAttr, b.getI64IntegerAttr(random.between(0, 3)));
    if (random.percent(5))
      gemm->setAttr(kSwapAttr, b.getBoolAttr(true));
    return gemm;
  };
  auto makeZeros = [&](int64_t rows) {
    return getSplat(RankedTensorType::get({rows, graph.side}, b.getF32Type()),
                    0);
  };
  auto bound = [](int64_t terms) {
    return static_cast<double>(terms * kMemoryBound * kMemoryBound);
  };
  bool isComputed = random.percent(55);
  Value a = graph.operand && random.percent(50) ? graph.operand
            : isComputed
                ? convert(limit(makeGraphTile(graph)), graph.element).value
                : pickGraphBuffer(graph, /*isLeft=*/true);
  // A sum over rows needs what all warps hold.
  if (isComputed && random.percent(20)) {
    Value other = pickGraphBuffer(graph, /*isLeft=*/true);
    GemmOp gemm = multiply(a, other, makeZeros(graph.side));
    gemm.setTransposeA(true);
    if (random.percent(40))
      return buildAtomic({gemm, bound(graph.rows)});
    // Sums to a plain window can leave by TMA.
    TileWindow sums =
        makeOwned(gemm.getType().getShape(), b.getF32Type()).window;
    AtomicOp::create(b, Combiner::Add, gemm, sums.memref, sums.indices,
                     /*rows=*/nullptr, sums.getDimsAttr(), /*access=*/nullptr);
    return;
  }

  Value other = pickGraphBuffer(graph, /*isLeft=*/false);
  GemmOp gemm;
  if (random.percent(45)) {
    Value &sum = graph.sums[random.between(0, std::ssize(graph.sums) - 1)];
    if (random.percent(15))
      graph.tiles.push_back({sum, kSumBound});
    if (random.percent(30))
      sum = arith::NegFOp::create(b, sum);
    sum = gemm = multiply(a, other, sum);
    if (random.percent(20))
      graph.tiles.push_back({sum, kSumBound});
  } else {
    Bounded c = random.percent(80) ? Bounded{makeZeros(graph.rows), 0}
                                   : limit(random.from(graph.tiles), kSumBound);
    gemm = multiply(a, other, c.value);
    graph.tiles.push_back({gemm, c.bound + bound(graph.side)});
  }
  gemm.setTransposeB(random.percent(50));
}

void ProgramBuilder::buildProductGraph() {
  int64_t groups = random.oneOf({1, 2, 2, 2, 3});
  warps = 4 * groups;
  ProductGraph outer{random.percent(85) ? 64 * groups : 64,
                     random.oneOf({32, 64, 64}), b.getF16Type()};
  Coordinates shape = {outer.rows, outer.side};
  Type f32 = b.getF32Type();
  int64_t size = outer.rows * random.between(1, 3);
  size -= random.oneOf({0, 0, 8});
  enterGrid(size, outer.rows, [&] {
    for (bool isLeft : {true, false})
      if (random.percent(isLeft ? 80 : 25))
        pickGraphBuffer(outer, isLeft);
    LoopPlan plan = planLoop(outer.side);
    plan.stages = random.oneOf({0, 1, 2, 2, 2, 2, 3, 3});
    // The last few carried values are states, and the others accumulators.
    int64_t sums = random.between(1, 2);
    Value start =
        getSplat(RankedTensorType::get(shape, f32), random.percent(30));
    SmallVector<Value> initial(sums + random.oneOf({0, 0, 1, 2}), start);
    bool carriesOperand = random.percent(20);
    if (carriesOperand)
      initial.push_back(
          getSplat(RankedTensorType::get(shape, outer.element), 1));
    auto body = [&](const Index &index, ValueRange carried) {
      ProductGraph graph = outer;
      if (carriesOperand) {
        graph.operand = carried.back();
        carried = carried.drop_back();
      }
      graph.index = index;
      llvm::append_range(graph.sums, carried.take_front(sums));
      for (Value state : carried.drop_front(sums))
        graph.tiles.push_back({state});
      if (graph.tiles.empty())
        graph.tiles.push_back({initial.front()});
      for (int64_t left = random.between(1, kMostProducts); left > 0; --left) {
        buildGraphProduct(graph);
        if (random.percent(12)) {
          Owned output = makeOwned(shape, f32, /*room=*/plan.trips + 1);
          output.window.indices.front() = getOrdinal(index).value;
          StoreOp::create(b, graph.tiles.back().value, output.window);
        }
      }
      // Every product reaches a result.
      for (Bounded tile : graph.tiles)
        if (tile.value.use_empty())
          graph.sums.back() = arith::AddFOp::create(b, graph.sums.back(),
                                                    limit(tile, 0x1p13).value);
      SmallVector<Value> next(graph.sums.begin(), graph.sums.end());
      while (next.size() < carried.size())
        next.push_back(limit(random.from(graph.tiles)).value);
      if (carriesOperand)
        next.push_back(
            random.percent(50)
                ? load(makeInput(shape, graph.element,
                                 {gridIndices.front(), index}))
                      .value
                : convert(limit(random.from(graph.tiles)), graph.element)
                      .value);
      return next;
    };
    for (Value result :
         buildLoop(plan, initial, body).drop_back(carriesOperand ? 1 : 0)) {
      TileWindow output = makeOwned(shape, f32).window;
      StoreOp::create(b, result, output);
    }
  });
}
