//===- TensorMemory.cpp - Random programs that name tensor memory ---------===//

#include "ProgramBuilder.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// A product that tcgen05 takes, and the datapath to pin, if any.
struct ProgramBuilder::TmemProduct {
  std::optional<Datapath> pin;
  int64_t m = 0, n = 0, k = 0;
  Type a, b, accumulator;
  bool transposesA = false, transposesB = false;

  Coordinates getShapeOfA() const {
    return transposesA ? Coordinates{k, m} : Coordinates{m, k};
  }
  Coordinates getShapeOfB() const {
    return transposesB ? Coordinates{n, k} : Coordinates{k, n};
  }
  /// Of a sum of that many products, and a first value.
  double getBound(int64_t count) const {
    return static_cast<double>((count * k * kMemoryBound + 1) * kMemoryBound);
  }
};

static Value allocateTmem(ImplicitLocOpBuilder &b, Shape shape, Type type,
                          std::optional<Datapath> pin) {
  auto buffer = AllocOp::create(b, MemRefType::get(shape, type,
                                                   MemRefLayoutAttrInterface(),
                                                   b.getAttr<TmemAttr>()));
  buffer.setDatapath(pin);
  return buffer;
}

ProgramBuilder::TmemProduct ProgramBuilder::pickTmemProduct(Datapath datapath,
                                                            int64_t count) {
  TmemProduct product;
  bool isTall = datapath == Datapath::D || datapath == Datapath::A;
  bool isInferred = datapath == Datapath::D || datapath == Datapath::F;
  if (!isInferred || random.percent(50))
    product.pin = datapath;
  warps = random.oneOf({4, 4, 8});
  product.m = isTall ? random.oneOf({128, 128, 128, 256})
                     : random.oneOf({64, 64, 64, 192});
  product.n = isInferred ? 2 * warps * random.between(1, 8)
                         : random.oneOf({64, 64, 128});

  Type e4m3 = b.getType<Float8E4M3FNType>();
  Type e5m2 = b.getType<Float8E5M2Type>();
  Type f16 = b.getF16Type();
  product.a = random.oneOf<Type>(
      {f16, f16, b.getBF16Type(), b.getF32Type(), b.getI8Type(), e4m3, e5m2});
  if (product.a.isInteger() && !target.hasIntegerTcgen05())
    product.a = f16;
  bool isFp8 = product.a == e4m3 || product.a == e5m2;
  product.b = isFp8 ? random.oneOf({e4m3, e5m2}) : product.a;
  product.k = random.oneOf({32, 64, 96, 128}) / getElementBytes(product.a);
  product.accumulator = b.getF32Type();
  if (product.a.isInteger())
    product.accumulator = b.getI32Type();
  else if ((isFp8 || product.a == f16) && random.percent(20) &&
           product.getBound(count) <= getExactLimit(f16))
    product.accumulator = f16;
  product.transposesA = random.percent(25);
  product.transposesB = random.percent(60);
  extents = {product.m, product.n, product.k};
  return product;
}

void ProgramBuilder::multiplyInTmem(const TmemProduct &product, Value left,
                                    Value right, Value sum, bool clears) {
  charge({product.m, product.n}, product.accumulator, 1 + product.k / 64);
  auto gemm = GemmAsyncOp::create(b, TypeRange(b.getType<TokenType>()),
                                  ValueRange{left, right, sum});
  gemm.setTransposeA(product.transposesA);
  gemm.setTransposeB(product.transposesB);
  gemm.setTf32(product.a.isF32());
  gemm.setClear(clears);
  if (fuel > 0 && random.percent(15))
    buildStatement();
  WaitOp::create(b, Type(), gemm);
}

/// Products go into slices of a buffer, with operands from every place.
void ProgramBuilder::buildSlicedTmemGrid() {
  LoopPlan loop = planLoop(1);
  TmemProduct product =
      pickTmemProduct(random.oneOf({Datapath::D, Datapath::D, Datapath::F,
                                    Datapath::F, Datapath::E}),
                      loop.trips + 1);
  Coordinates shape = {product.m, product.n};
  int64_t axis = random.between(0, 1);
  int64_t parts = random.oneOf({1, 1, 2});
  Coordinates whole = shape;
  whole[axis] *= parts;
  int64_t rows = product.m % 128 == 0 ? 128 : 64;
  isTooLarge |= whole[0] / rows * whole[1] > 256;

  auto makeOperand = [&](Shape sizes, Type type, bool mayLieInTmem) {
    charge(sizes, type, 0);
    auto fill = [&](Value buffer) {
      overwrite(TileWindow::getWhole(buffer));
      return buffer;
    };
    return random.weighted<Value>(
        {{3, [&] { return fill(allocate(sizes, type)); }},
         {1, [&] { return limit(makeTensor(sizes, type)).value; }},
         {mayLieInTmem ? 3 : 0,
          [&] { return fill(allocateTmem(b, sizes, type, std::nullopt)); }}});
  };
  auto multiply = [&](Value sum, bool clears) {
    // Each warpgroup may need 8 columns of its own.
    bool suitsTmem = !product.transposesA && product.k % (2 * warps) == 0;
    Value left = makeOperand(product.getShapeOfA(), product.a, suitsTmem);
    Value right = makeOperand(product.getShapeOfB(), product.b, false);
    multiplyInTmem(product, left, right, sum, clears);
  };

  enterGrid(Coordinates{random.between(1, 3) * product.m}, product.m, [&] {
    fuel = static_cast<int>(random.between(0, 3));
    Value buffer = allocateTmem(b, whole, product.accumulator, product.pin);
    auto slice = [&](OpFoldResult offset) -> Value {
      SmallVector<OpFoldResult> offsets(2, b.getIndexAttr(0));
      offsets[axis] = offset;
      return memref::SubViewOp::create(
          b, buffer, offsets, getAsIndexOpFoldResult(b.getContext(), shape),
          SmallVector<OpFoldResult>(2, b.getIndexAttr(1)));
    };
    SmallVector<Value> slices;
    for (int64_t part : llvm::seq(parts)) {
      slices.push_back(parts == 1 ? buffer
                                  : slice(b.getIndexAttr(part * shape[axis])));
      if (part == 0 || random.percent(50))
        multiply(slices.back(), /*clears=*/true);
      else
        overwrite(TileWindow::getWhole(slices.back()));
    }
    buildLoop(loop, {}, [&](const Index &index, ValueRange) {
      Value sum = random.from(slices);
      if (parts > 1 && random.percent(50)) {
        Value parity = arith::AndIOp::create(b, index.value, getConstant(1));
        sum = slice(arith::MulIOp::create(b, parity, getConstant(shape[axis]))
                        .getResult());
      }
      multiply(sum, random.percent(10));
      return SmallVector<Value>();
    });
    for (Value part : slices)
      buildOutput({LoadOp::create(b, TileWindow::getWhole(part)),
                   product.getBound(loop.trips + 1)});
  });
}

/// A plain GEMM, which pairs of blocks can share.
void ProgramBuilder::buildPairedTmemGrid() {
  int64_t trips = random.between(1, 5);
  Datapath datapath = random.oneOf({Datapath::A, Datapath::B});
  TmemProduct product = pickTmemProduct(datapath, trips);
  // Each half of a B that lies across K needs whole swizzled rows.
  product.transposesB |= product.n * getElementBytes(product.b) < 256;
  product.transposesA &= product.m * getElementBytes(product.a) % 128 == 0;
  isTooLarge |= product.m * product.n > 128 * 128;
  int64_t tiles = random.between(1, 6);
  if (tiles % 2 == 0 && random.percent(50))
    product.pin.reset();

  // Tails keep every row a multiple of 16 bytes.
  auto shorten = [&](int64_t size) {
    return size - 16 * random.between(0, size > 16);
  };
  TmemProduct problem = product;
  problem.m = shorten(tiles * product.m);
  problem.n = shorten(random.between(1, 3) * product.n);
  problem.k = shorten(trips * product.k);
  Value left =
      addArgument(MemRefType::get(problem.getShapeOfA(), product.a), {});
  Value right =
      addArgument(MemRefType::get(problem.getShapeOfB(), product.b), {});
  Value result = addArgument(
      MemRefType::get({problem.m, problem.n}, product.accumulator), {});

  Coordinates shape = {product.m, product.n};
  // A pinned TMA copy needs bounds that are known to be small.
  auto grid = GridOp::create(
      b, getAsIndexOpFoldResult(b.getContext(), {problem.m, problem.n}), shape,
      b.getI64IntegerAttr(warps));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(grid.getBody());
  sharedBytes = 0;
  fuel = 0;
  Value i = grid.getBody()->getArgument(0), j = grid.getBody()->getArgument(1);
  Value sum = allocateTmem(b, shape, product.accumulator, product.pin);
  StoreOp::create(b,
                  getSplat(RankedTensorType::get(shape, product.accumulator),
                           random.between(0, 1)),
                  TileWindow::getWhole(sum));
  auto fetch = [&](Value source, Shape sizes, Value row, Value column) {
    Value buffer = allocate(sizes, getElementTypeOrSelf(source));
    CopyOp::create(b, TileWindow(source, {row, column}, sizes),
                   TileWindow::getWhole(buffer))
        .setVia(CopyFamily::Tma);
    return buffer;
  };
  auto steps = scf::ForOp::create(b, getConstant(0), getConstant(problem.k),
                                  getConstant(product.k));
  steps->setAttr(kStagesAttr, b.getI64IntegerAttr(random.between(2, 3)));
  b.setInsertionPointToStart(steps.getBody());
  Value p = steps.getInductionVar();
  Value x = product.transposesA ? fetch(left, product.getShapeOfA(), p, i)
                                : fetch(left, product.getShapeOfA(), i, p);
  Value y = product.transposesB ? fetch(right, product.getShapeOfB(), j, p)
                                : fetch(right, product.getShapeOfB(), p, j);
  multiplyInTmem(product, x, y, sum, /*clears=*/false);
  b.setInsertionPointAfter(steps);
  StoreOp::create(b, LoadOp::create(b, TileWindow::getWhole(sum)),
                  TileWindow(result, {i, j}, shape));
}

void ProgramBuilder::buildTmemGrid() {
  if (random.percent(50))
    buildSlicedTmemGrid();
  else
    buildPairedTmemGrid();
}
