//===- TensorProduct.cpp - tcgen05.mma ------------------------------------===//

#include "Matrix.h"
#include "TensorMemory.h"

using namespace tile;
using namespace tile::sim;

namespace {

struct TensorProduct {
  void operator()(Warp &warp, Mask lanes) const;

  MmaKind kind;
  unsigned ctaGroup;
  bool isWeightStationary;
  Address d;
  /// Absent if A is in shared memory.
  std::optional<Address> a;
  Slot descriptorA = sinkSlot, descriptorB = sinkSlot, instruction = sinkSlot;
  /// One bit for each lane of D that is left alone.
  std::vector<Slot> disabledLanes;
  Predicate accumulates;
  double scale = 1;
};

/// One thread's execution of a `TensorProduct`.
class Issue {
public:
  Issue(const TensorProduct &product, const InstructionDescriptor &fields,
        Warp &warp, unsigned lane)
      : product(product), fields(fields), warp(warp), lane(lane),
        stream(warp.threadStreams[lane].tensorCore),
        layout(fields.m, fields.n, product.ctaGroup,
               product.isWeightStationary),
        depth(256 / fields.a.bits),
        base(decodeTensorAddress(warp.read(product.d, lane))) {}

  void run();

private:
  void fail(std::string_view title, std::string_view detail = "") {
    warp.fail(laneBit(lane), title, detail);
  }
  Access makeAccess(Effect effect) {
    return makeTensorAccess(warp, laneBit(lane), stream, effect);
  }
  void gatherShared(Block &block, bool isA, double *matrix);
  void gatherTensorA(Block &block, const Address &address, unsigned firstLane,
                     double *rows);
  void updateRows(Block &block, unsigned firstRow, unsigned part);

  const TensorProduct &product;
  const InstructionDescriptor &fields;
  Warp &warp;
  unsigned lane;
  AsyncStream &stream;
  AccumulatorLayout layout;
  unsigned depth;
  TensorCell base;
  double left[128 * 32], right[32 * 256];
};

} // namespace

constexpr unsigned rowsAtOnce = TensorMemory::lanesPerCell;

void Issue::gatherShared(Block &block, bool isA, double *matrix) {
  uint64_t bits = warp[isA ? product.descriptorA : product.descriptorB][lane];
  Type type = isA ? fields.a : fields.b;
  bool isKMajor = isA ? fields.isAKMajor : fields.isBKMajor;
  Result<MatrixDescriptor> descriptor = MatrixDescriptor::decodeTcgen05(bits);
  if (descriptor && descriptor->hasWideAtoms != (type == tf32Type && !isKMajor))
    descriptor =
        Error{"MN-major tf32, and nothing else, takes the swizzle with "
              "32-byte atoms"};
  if (!descriptor)
    return fail(concat("invalid matrix descriptor ", Hex{bits}),
                descriptor.error().message);
  SharedMatrix{*descriptor, type, isKMajor,
               isA ? layout.rows : fields.n / product.ctaGroup}
      .gather(warp, block, makeAccess(Effect::Read), matrix, isA ? depth : 1,
              isA ? 1 : fields.n);
}

void Issue::gatherTensorA(Block &block, const Address &address,
                          unsigned firstLane, double *rows) {
  TensorCell start = decodeTensorAddress(warp.read(address, lane));
  if (!fields.isAKMajor)
    return fail("an A in tensor memory must be K-major");
  if (start.lane != base.lane)
    return fail("A and D start at different lanes of tensor memory");
  if (!trackTensorCells(warp, block, {firstLane, start.column}, 8,
                        makeAccess(Effect::Read)))
    return;
  for (size_t row = 0; row < rowsAtOnce; ++row)
    decodeNumbers(fields.a,
                  &block.tensorMemory.at(firstLane + row, start.column), depth,
                  rows + row * depth);
}

void Issue::updateRows(Block &block, unsigned firstRow, unsigned part) {
  unsigned firstColumn = part * layout.columns, n = fields.n;
  unsigned firstLane = base.lane + layout.locate(firstRow, firstColumn).lane;
  uint64_t key = uint64_t(warp.read(product.d, lane)) << 32 | fields.m << 16 |
                 n << 4 | unsigned(product.kind);
  double *rows = left + size_t(firstRow) * depth;
  if (product.a)
    gatherTensorA(block, *product.a, firstLane, rows);
  if (!trackTensorCells(warp, block, {firstLane, base.column}, layout.columns,
                        makeAccess(Effect::Write), key))
    return;

  double sums[rowsAtOnce * 256];
  std::fill_n(sums, rowsAtOnce * n, 0);
  multiplyAdd({rowsAtOnce, n, depth}, rows, right, sums);
  bool accumulates = warp.read(product.accumulates) & laneBit(lane);
  double sign = fields.negatesA == fields.negatesB ? 1 : -1;
  for (unsigned row = 0; row < rowsAtOnce; ++row) {
    unsigned bit = block.rank % product.ctaGroup * 128 + firstLane + row;
    if (!product.disabledLanes.empty() &&
        warp[product.disabledLanes[bit / 32]][lane] >> bit % 32 & 1)
      continue;
    uint32_t *cells = &block.tensorMemory.at(firstLane + row, base.column);
    for (unsigned i = 0; i < layout.columns; ++i) {
      double old = accumulates ? decodeNumber(fields.d, cells[i]) : 0;
      cells[i] = encodeSum(fields.d,
                           old * product.scale +
                               sign * sums[row * n + firstColumn + i],
                           fields.saturates);
    }
  }
}

void Issue::run() {
  std::span<Block> blocks = warp.block.cluster->blocks;
  if (blocks.size() % product.ctaGroup)
    return fail("cta_group::2 needs a cluster of whole pairs");
  if (base.lane && (base.lane != 16 || !layout.usesHalfTheLanes))
    return fail(concat("an accumulator with M = ", fields.m,
                       " cannot start at lane ", base.lane));
  blocks = blocks.subspan(warp.block.rank - warp.block.rank % product.ctaGroup,
                          product.ctaGroup);
  for (size_t i = 0; i < blocks.size(); ++i)
    gatherShared(blocks[i], false, right + i * fields.n / 2);
  for (Block &block : blocks) {
    if (!product.a)
      gatherShared(block, true, left);
    for (unsigned row = 0; row < layout.rows; row += rowsAtOnce)
      for (unsigned part = 0; part < layout.parts; ++part)
        updateRows(block, row, part);
  }
  ++warp.team.counters
        .tensorInstructions["tcgen05.mma." +
                            ProductShape{fields.m, fields.n, depth}.getName()];
}

void TensorProduct::operator()(Warp &warp, Mask lanes) const {
  for (unsigned lane : Lanes(lanes)) {
    uint32_t bits = warp[instruction][lane];
    Result<InstructionDescriptor> fields =
        InstructionDescriptor::decode(kind, bits);
    Status valid =
        fields ? fields->verify(ctaGroup, isWeightStationary) : fields.error();
    if (!valid)
      return warp.fail(laneBit(lane),
                       concat("invalid instruction descriptor ", Hex{bits}),
                       valid.error().message);
    Issue(*this, *fields, warp, lane).run();
  }
}

Action tile::sim::decodeTensorProduct(Decoder &d) {
  TensorProduct product{MmaKind(d.expectOneOf({"kind::f16", "kind::tf32",
                                               "kind::f8f6f4", "kind::i8"})),
                        takeCtaGroup(d), d.take("ws"),
                        d.address(Space::Shared)};
  if (product.kind == MmaKind::I8)
    d.requireTarget(d.builder.target.suffix == 'a' &&
                        d.builder.target.number != 103,
                    "sm_100a or sm_110a");
  d.check(!product.isWeightStationary || product.ctaGroup == 1,
          ".ws needs cta_group::1");
  // Collectors only cache operands.
  d.takeWithPrefix("collector::");
  if (d.nextIs(Operand::Memory))
    product.a = d.address(Space::Shared);
  else
    product.descriptorA = d.source(u64Type);
  product.descriptorB = d.source(u64Type);
  product.instruction = d.source();
  if (d.nextIs(Operand::Vector))
    product.disabledLanes = d.sources(size_t(4) * product.ctaGroup);
  product.accumulates = d.predicate();
  if (d.countOperands() && product.kind <= MmaKind::TF32 &&
      !product.isWeightStationary)
    product.scale = 1.0 / (1 << d.integer(0, 15));
  return product;
}
