//===- Generator.cpp - Random grids, statements and control flow ----------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// These keep a program to a fraction of a second: the elements that all its
/// ops handle at run time, and those that one thread's code handles.
constexpr int64_t kMaxWork = 3'000'000;
constexpr int64_t kMaxCodeSize = 2500;

Coordinates Random::sample(int64_t count, int64_t limit) {
  Coordinates all = llvm::to_vector<4>(llvm::seq(limit));
  for (int64_t i = 0; i < count; ++i)
    std::swap(all[i], all[between(i, limit - 1)]);
  all.truncate(count);
  return all;
}

ProgramBuilder::ProgramBuilder(ModuleOp module, Random &random,
                               const Target &target, Style style)
    : Style(style), module(module), random(random), target(target),
      b(module.getLoc(), module.getContext()) {}

void ProgramBuilder::pickPalette() {
  extents.clear();
  if (isTidy) {
    extents.push_back(random.oneOf({64, 64, 64, 128, 128, 192, 32}));
    extents.push_back(random.oneOf({64, 64, 64, 128, 32, 16, 48, 104, 256}));
    extents.push_back(random.oneOf({64, 64, 32, 32, 16, 128}));
    warps = random.oneOf({0, 0, 0, 4, 4, 4, 8, 8, 12, 2});
  } else {
    int64_t unit = random.oneOf({1, 1, 2, 4, 8, 8, 16, 16});
    while (extents.size() < 3) {
      int64_t most = random.oneOf({16, 48, 48, 96});
      int64_t grain = random.percent(85) ? unit : 1;
      extents.push_back(grain * random.between(1, most / grain));
    }
    warps = random.oneOf({0, 0, 0, 1, 2, 3, 4, 4, 5, 6, 8, 16});
  }
  Type e4m3 = b.getType<Float8E4M3FNType>();
  Type e5m2 = b.getType<Float8E5M2Type>();
  Type f16 = b.getF16Type();
  Type f32 = b.getF32Type();
  types = {
      random.oneOf<Type>({f16, f16, f16, f16, b.getBF16Type(), b.getBF16Type(),
                          f32, f32, b.getI8Type(), e4m3, e5m2, b.getF64Type()}),
      random.oneOf<Type>({f32, f32, f32, f32, f16, f16, b.getBF16Type(),
                          b.getI32Type(), b.getI32Type(), b.getI8Type(),
                          b.getI16Type(), b.getI64Type()})};
}

Type ProgramBuilder::pickType() { return random.from(types); }

Coordinates ProgramBuilder::pickShape() {
  return random.weighted<Coordinates>(
      {{8, [&] { return Coordinates{extents[0], extents[1]}; }},
       {3, [&] { return Coordinates{pickExtent(), pickExtent()}; }},
       {2, [&] { return Coordinates{pickExtent()}; }},
       {1,
        [&] {
          return Coordinates(random.percent(70), random.between(1, 700));
        }},
       {1, [&] {
          return Coordinates{random.between(1, 4), pickExtent(), pickExtent()};
        }}});
}

Bounded ProgramBuilder::makeAnyTensor() {
  Coordinates shape = pickShape();
  return makeTensor(shape, pickType());
}

void ProgramBuilder::charge(Shape shape, Type type, int64_t workEach) {
  int64_t elements = computeProduct(shape);
  int64_t perThread =
      llvm::divideCeilSigned(elements, 32 * (warps ? warps : 4));
  codeSize += perThread * workEach;
  work += scope.repeats * elements * workEach;
  // Any tile may be in registers, and change its layout through shared memory.
  int64_t bytes = getElementBytes(type);
  isTooLarge |= perThread * std::max<int64_t>(bytes, 4) > 512 ||
                elements * bytes > target.sharedBytes / 2;
  isTooLarge |= codeSize > kMaxCodeSize || work > kMaxWork;
  if (isTooLarge)
    fuel = 0;
}

Value ProgramBuilder::makeCondition() {
  using Predicate = arith::CmpIPredicate;
  bool isInGrid = b.getBlock()->getParentOp() != function.getOperation();
  return random.weighted<Value>(
      {{1,
        [&] { return addScalarArgument(b.getI1Type(), random.percent(60)); }},
       {scope.indices.empty() ? 0 : 4,
        [&]() -> Value {
          Index index = random.from(scope.indices);
          Value pivot = getConstant(random.between(0, index.last / index.step) *
                                    index.step);
          return arith::CmpIOp::create(
              b,
              random.oneOf({Predicate::eq, Predicate::ne, Predicate::slt,
                            Predicate::sge, Predicate::ule}),
              index.value, pivot);
        }},
       {isInGrid ? 1 : 0, [&]() -> Value {
          Value x = makeScalar(b.getI32Type()).value;
          return arith::CmpIOp::create(b, Predicate::sge, x,
                                       getSplat(x.getType(), 0));
        }}});
}

ValueRange ProgramBuilder::buildIf(TypeRange results,
                                   function_ref<SmallVector<Value>()> body) {
  Value condition = makeCondition();
  bool hasElse = !results.empty() || random.percent(30);
  auto branch =
      scf::IfOp::create(b, results, condition, /*addThenBlock=*/true, hasElse);
  OpBuilder::InsertionGuard guard(b);
  for (Region &region : branch->getRegions().take_front(1 + hasElse)) {
    llvm::SaveAndRestore outer(scope);
    b.setInsertionPointToStart(&region.front());
    scf::YieldOp::create(b, body());
  }
  return branch.getResults();
}

LoopPlan ProgramBuilder::planLoop(int64_t step) {
  return {random.oneOf({0, 1, 1, 2, 2, 3, 3, 4, 5, 7}), step,
          random.oneOf({0, 0, 1, 2, 2, 3, 3, 4})};
}

ValueRange ProgramBuilder::buildLoop(const LoopPlan &plan, ValueRange initial,
                                     Body body, bool mayEndEarly) {
  // The compiler declines this hint unless the loop only sums products.
  if (!initial.empty() &&
      isa_and_present<GridOp>(b.getBlock()->getParentOp()) &&
      random.percent(40))
    return buildCountingLoop(plan, initial, body, mayEndEarly,
                             random.between(2, 5));
  if (random.percent(65))
    return buildCountingLoop(plan, initial, body, mayEndEarly, /*parts=*/0);

  // The loop also carries an index, which goes at its own pace, up or down.
  int64_t stride =
      random.oneOf<int64_t>({plan.step, plan.step, 2 * plan.step, plan.step + 1,
                             std::max<int64_t>(plan.step / 2, 1)});
  int64_t least = random.percent(70) ? 0 : std::abs(pickOffset());
  int64_t last = least + (std::max<int64_t>(plan.trips - 1, 0) * stride);
  bool falls = random.percent(20);
  SmallVector<Value> state(initial);
  state.push_back(makeSize(falls ? last : least));
  auto advance = [&](const Index &counter, ValueRange carried) {
    Index index = {carried.back(), last, stride};
    scope.indices.push_back(index);
    SmallVector<Value> next =
        body(random.percent(50) ? index : counter, carried.drop_back());
    Value by = makeSize(stride);
    next.push_back(falls ? b.createOrFold<arith::SubIOp>(index.value, by)
                         : b.createOrFold<arith::AddIOp>(index.value, by));
    return next;
  };
  return buildCountingLoop(plan, state, advance, mayEndEarly, /*parts=*/0)
      .drop_back();
}

/// `parts` is zero for no `tile.split`.
ValueRange ProgramBuilder::buildCountingLoop(const LoopPlan &plan,
                                             ValueRange initial, Body body,
                                             bool mayEndEarly, int64_t parts) {
  int64_t first = random.percent(85) ? 0 : pickOffset();
  int64_t end = first + plan.trips * plan.step;
  if (random.percent(40))
    end -= random.between(0, plan.step - 1);
  Value lower = first ? makeSize(first) : getConstant(0);
  Value upper = makeSize(end);
  // Iterations of the grid then differ in their trips.
  if (mayEndEarly && !scope.indices.empty() && random.percent(25)) {
    Value fewer = getOrdinal(random.from(scope.indices)).value;
    if (random.percent(50))
      fewer = arith::AndIOp::create(b, lookUp(fewer, 2), getConstant(3));
    Value less = arith::MulIOp::create(b, fewer, getConstant(plan.step));
    upper = arith::SubIOp::create(b, upper, less);
  }
  Value step =
      random.percent(90) ? getConstant(plan.step) : makeSize(plan.step);

  llvm::SaveAndRestore outer(scope);
  scope.repeats *= std::max<int64_t>(plan.trips, 1);
  scope.stages *= std::max<int64_t>(plan.stages, 1);
  ++scope.loops;
  auto buildBody = [&](Value counter, ValueRange carried) {
    Index index = {counter, std::max<int64_t>(plan.trips - 1, 0) * plan.step,
                   plan.step};
    scope.indices.push_back(index);
    return body(index, carried);
  };

  if (plan.stages || parts || gridIndices.empty() || random.percent(60)) {
    auto loop = scf::ForOp::create(
        b, lower, upper, step, initial,
        [&](OpBuilder &, Location, Value counter, ValueRange carried) {
          scf::YieldOp::create(b, buildBody(counter, carried));
        });
    if (plan.stages)
      loop->setAttr(kStagesAttr, b.getI64IntegerAttr(plan.stages));
    if (parts && random.percent(60)) {
      // With costs like these, even a short loop is shared, in every way.
      loop->setAttr(kSplitAttr, b.getI64IntegerAttr(kOpenSplit));
      loop->setAttr(kSplitCostsAttr, b.getDenseI64ArrayAttr(
                                         {1'000'000'000, 0, 0, 0,
                                          random.oneOf({0, 20, 60}) * 1'000'000,
                                          0, 0, random.oneOf({1, 1, 2})}));
    } else if (parts) {
      loop->setAttr(kSplitAttr, b.getI64IntegerAttr(parts));
    }
    return loop.getResults();
  }
  SmallVector<Value> state(initial);
  state.push_back(lower);
  auto loop = scf::WhileOp::create(
      b, ValueRange(state).getTypes(), state,
      [&](OpBuilder &, Location, ValueRange values) {
        Value goesOn = arith::CmpIOp::create(b, arith::CmpIPredicate::slt,
                                             values.back(), upper);
        scf::ConditionOp::create(b, goesOn, values);
      },
      [&](OpBuilder &, Location, ValueRange values) {
        SmallVector<Value> next = buildBody(values.back(), values.drop_back());
        next.push_back(arith::AddIOp::create(b, values.back(), step));
        scf::YieldOp::create(b, next);
      });
  return loop.getResults().drop_back();
}

void ProgramBuilder::buildOutput(Bounded tensor) {
  Shape shape = cast<ShapedType>(tensor.value.getType()).getShape();
  scope.tensors.push_back(tensor);
  if (random.percent(30))
    tensor = combine(tensor, makeTensor(shape, tensor.getElementType()));
  if (random.percent(40))
    tensor = convert(tensor, pickType());

  if (random.percent(10))
    return buildAtomic(tensor);
  if (!shape.empty() && random.percent(6))
    return buildScatter(tensor);
  if (!shape.empty() && shape.back() % 2 == 0 && random.percent(4))
    return buildPacked(tensor);
  Owned output = makeOwned(shape, tensor.getElementType());
  if (random.percent(20)) {
    // Nothing else reads this buffer, so its values need no bound.
    TileWindow staging =
        TileWindow::getWhole(allocate(shape, tensor.getElementType()));
    StoreOp::create(b, tensor.value, staging);
    return buildCopy(staging, output.window);
  }
  if (random.percent(hasAliases ? 40 : 10))
    tensor = combine(tensor, load(moveAlongFreeAxes(output)));
  if (random.percent(hasAliases ? 70 : 15)) {
    tensor = limit(tensor);
    scope.owned.push_back(output);
    if (isa<BlockArgument>(output.window.memref))
      laterInputs.push_back(output.window.memref);
  }
  StoreOp::create(b, tensor.value, output.window);
}

void ProgramBuilder::buildStatement() {
  --fuel;
  auto buildSeveral = [&] {
    for (int64_t i = random.between(1, 3); i > 0; --i)
      buildStatement();
    return SmallVector<Value>();
  };
  auto copyOut = [&](const TileWindow &source) {
    Type type =
        random.percent(75) ? source.getType().getElementType() : pickType();
    buildCopy(source, makeOwned(source.shape, type).window);
  };
  random.weighted<void>(
      {{5, [&] { buildOutput(makeAnyTensor()); }},
       {1,
        [&] {
          Coordinates shape = pickShape();
          copyOut(makeInput(shape, pickType()));
        }},
       {2,
        [&] {
          Coordinates shape = pickShape();
          copyOut(TileWindow::getWhole(makeBuffer(shape, pickType())));
        }},
       {scope.buffers.empty() ? 0 : 3,
        [&] { copyOut(TileWindow::getWhole(random.from(scope.buffers))); }},
       {scope.buffers.empty() ? 0 : 5,
        [&] {
          TileWindow whole = TileWindow::getWhole(random.from(scope.buffers));
          overwrite(random.percent(60) ? whole
                                       : pickWindow(whole.memref, whole.shape));
        }},
       {scope.owned.empty() ? 0 : 4,
        [&] { overwrite(moveAlongFreeAxes(random.from(scope.owned))); }},
       {fuel > 0 && scope.loops < 2 ? 2 : 0,
        [&] {
          buildLoop(planLoop(pickExtent()), {},
                    [&](const Index &, ValueRange) { return buildSeveral(); });
        }},
       {1, [&] { buildPrint(); }},
       {2, [&] { buildIntegers(); }},
       {fuel > 0 ? 1 : 0, [&] { buildIf({}, buildSeveral); }}});
}

void ProgramBuilder::enterGrid(Shape bounds, Shape steps,
                               function_ref<void()> body) {
  SmallVector<OpFoldResult> mixed;
  for (int64_t bound : bounds)
    mixed.push_back(makeMixedSize(bound));
  auto grid = GridOp::create(b, mixed, steps,
                             warps ? b.getI64IntegerAttr(warps) : nullptr);
  OpBuilder::InsertionGuard guard(b);
  llvm::SaveAndRestore outer(scope);
  b.setInsertionPointToStart(grid.getBody());
  for (auto [index, bound, step] :
       llvm::zip_equal(grid.getBody()->getArguments(), bounds, steps)) {
    int64_t count = std::max<int64_t>(llvm::divideCeilSigned(bound, step), 1);
    gridIndices.push_back({index, (count - 1) * step, step});
    scope.repeats *= count;
  }
  llvm::append_range(scope.indices, gridIndices);
  sharedBytes = 0;
  fuel = static_cast<int>(random.between(1, 12));
  body();
  gridIndices.clear();
  llvm::append_range(inputs, std::exchange(laterInputs, {}));
}

void ProgramBuilder::buildGrid() {
  if (namesTmem)
    return buildTmemGrid();
  if (looksUpTiles)
    return buildTransferGrid();
  if (hasProductGraphs)
    return buildProductGraph();
  if (rereadsRows)
    return buildRowGrid();
  Coordinates bounds, steps;
  for (int64_t dim : llvm::seq(random.oneOf({0, 1, 1, 2, 2, 2, 2, 3}))) {
    steps.push_back(dim < 2 && random.percent(85) ? extents[dim] : 1);
    int64_t count = random.percent(2) ? 0 : random.oneOf({1, 1, 2, 2, 3, 3, 5});
    bounds.push_back(
        count * steps.back() -
        (random.percent(50) ? random.between(0, steps.back() - 1) : 0));
  }
  enterGrid(bounds, steps, [&] {
    if (hasReals)
      buildRealOutput();
    while (fuel > 3 && random.percent(50))
      buildStatement();
    buildOutput(streams ? makeStreamedSum({extents[0], extents[1]})
                : multiplies
                    ? makeProduct({extents[0], extents[1]}, random.percent(85))
                    : makeAnyTensor());
    while (random.percent(hasAliases ? 60 : 25))
      buildStatement();
    if (random.percent(30))
      buildIntegers();
  });
}

void ProgramBuilder::buildWorkspaceGrid() {
  Coordinates shape = {extents[0], extents[1]};
  Coordinates sizes, pattern;
  SmallVector<Value> dynamicSizes;
  for (int64_t extent : shape) {
    sizes.push_back(pickSize(extent * random.between(1, 3)));
    dispatchIndexOpFoldResult(makeMixedSize(sizes.back()), dynamicSizes,
                              pattern);
  }
  Value workspace = memref::AllocOp::create(
      b, MemRefType::get(pattern, types.front()), dynamicSizes);
  enterGrid(sizes, shape, [&] {
    overwrite({workspace, {gridIndices[0].value, gridIndices[1].value}, shape});
  });
  // Several entries make it likely to be read.
  inputs.insert(inputs.end(), 8, workspace);
}

void ProgramBuilder::buildLaunch() {
  auto body = [&] {
    buildGrid();
    return SmallVector<Value>();
  };
  random.weighted<void>(
      {{16, [&] { buildGrid(); }},
       {1, [&] { buildIf({}, body); }},
       {1, [&] {
          buildLoop({random.between(0, 3), pickExtent(), 0}, {},
                    [&](const Index &, ValueRange) { return body(); });
        }}});
}

LogicalResult ProgramBuilder::build() {
  b.setInsertionPointToEnd(module.getBody());
  function = func::FuncOp::create(b, "random", b.getFunctionType({}, {}));
  function->setAttr(kTargetAttr, b.getStringAttr(target.name));
  if (random.percent(20))
    function->setAttr(kGeneralAttr, b.getUnitAttr());
  b.setInsertionPointToStart(function.addEntryBlock());
  prologueEnd = arith::ConstantIndexOp::create(b, 0);

  pickPalette();
  if (random.percent(8))
    buildWorkspaceGrid();
  buildLaunch();
  if (random.percent(8))
    buildLaunch();
  func::ReturnOp::create(b);
  prologueEnd->erase();
  return failure(isTooLarge);
}

std::string fuzz::generateProgram(uint64_t seed, const Target &target) {
  DialectRegistry registry;
  registerProgramDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  Random random(seed);
  Style style;
  style.isTidy = random.percent(target.hasTma() ? 55 : 35);
  style.multiplies = random.percent(style.isTidy ? 70 : 30);
  style.namesTmem = target.hasTensorMemory() && random.percent(30);
  style.hasReals = random.percent(30);
  style.hasAliases = random.percent(25);
  style.streams = random.percent(20);
  style.hasProductGraphs =
      style.isTidy && random.percent(target.hasWgmma() ? 60 : 15);
  if (random.percent(14))
    style = {.isTidy = true, .looksUpTiles = true};
  if (seed % 12 == 11)
    style = {.hasAliases = style.hasAliases, .rereadsRows = true};
  while (true) {
    OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
    if (failed(ProgramBuilder(*module, random, target, style).build()))
      continue;
    std::string text;
    llvm::raw_string_ostream stream(text);
    module->print(stream);
    return text;
  }
}
