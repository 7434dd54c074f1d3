//===- Execution.cpp - One pass over the steps of a variant ---------------===//

#include "Execution.h"

#include "Binding.h"
#include "tile/Runtime/Estimates.h"

#include <algorithm>
#include <functional>

using namespace tile;
using namespace tile::plan;

/// TMA's addresses and strides are multiples of this.
static constexpr uint64_t kTmaAlignment = 16;

static uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

static Status loadKernel(Resources &resources, const Launch &launch) {
  Result<std::unique_ptr<Kernel>> kernel =
      resources.module->getKernel(launch.kernel);
  if (!kernel)
    return kernel.error();
  int64_t maxBlocks = std::numeric_limits<int32_t>::max();
  if (launch.isPersistent) {
    Result<uint32_t> resident = (*kernel)->getResidentBlocks(launch.block);
    if (!resident)
      return resident.error();
    maxBlocks = *resident;
  }
  maxBlocks -= maxBlocks % launch.block.clusterSize;
  resources.kernels[&launch] = {std::move(*kernel), maxBlocks};
  return {};
}

static Status loadDummy(Device &device, DeviceMemory &dummy) {
  if (dummy.getBytes())
    return {};
  Result<DeviceMemory> memory = DeviceMemory::allocate(device, kTmaAlignment);
  if (!memory)
    return memory.error();
  dummy = std::move(*memory);
  return device.write(dummy.getAddress(),
                      std::array<std::byte, kTmaAlignment>{});
}

/// Visits steps and those within them, until one fails.
static Status walk(const std::vector<Step> &steps,
                   const std::function<Status(const Step &)> &visit) {
  for (const Step &step : steps) {
    auto walkBoth = [&](const auto &first, const auto &second) {
      Status status = walk(first, visit);
      return status ? walk(second, visit) : status;
    };
    Status status;
    if (const auto *branch = std::get_if<If>(&step.action))
      status = walkBoth(branch->then, branch->otherwise);
    else if (const auto *loop = std::get_if<Loop>(&step.action))
      status = walkBoth(loop->test, loop->body);
    else
      status = visit(step);
    if (!status)
      return status;
  }
  return {};
}

static Status walk(const Entry &entry,
                   const std::function<Status(const Step &)> &visit) {
  for (const Variant &variant : entry.variants)
    if (Status status = walk(variant.steps, visit); !status)
      return status;
  return {};
}

Status tile::checkSharedMemory(const Device &device, const Entry &entry) {
  std::optional<uint32_t> limit = device.getSharedLimit();
  return walk(entry, [&](const Step &step) -> Status {
    const auto *launch = std::get_if<Launch>(&step.action);
    if (!launch || !limit || launch->block.sharedBytes <= *limit)
      return {};
    return Error{"'" + launch->kernel + "' needs " +
                 std::to_string(launch->block.sharedBytes) +
                 " bytes of shared memory, and the limit of the device (" +
                 device.getName() + ") is " + std::to_string(*limit)};
  });
}

Result<Resources> Resources::load(Device &device, const Plan &plan,
                                  const Entry &entry) {
  Result<std::unique_ptr<Module>> module =
      device.load(plan.ptx, entry.name + ".ptx");
  if (!module)
    return module.error();
  Resources resources{&device, device.getMultiprocessors(), std::move(*module)};
  Status status = walk(entry, [&](const Step &step) -> Status {
    if (const auto *launch = std::get_if<Launch>(&step.action))
      return loadKernel(resources, *launch);
    if (const auto *map = std::get_if<EncodeMap>(&step.action))
      return loadDummy(device,
                       map->isWritten ? resources.sink : resources.zeros);
    return {};
  });
  if (!status)
    return status.error();
  return resources;
}

namespace {

/// Each step's function returns false after setting `problem`.
class Execution {
public:
  /// Without resources, it is a rehearsal.
  Execution(const Variant &variant, std::span<const int64_t> arguments,
            int64_t multiprocessors, const Resources *resources,
            const LaunchOptions &options)
      : Execution(variant, arguments, multiprocessors) {
    this->resources = resources;
    this->options = options;
    maps.resize(resources ? variant.numTensorMaps : 0);
  }

  /// For a variant or an estimate.
  Execution(const auto &routine, std::span<const int64_t> arguments,
            int64_t multiprocessors)
      : multiprocessors(multiprocessors), slots(routine.numSlots) {
    std::ranges::copy(arguments, slots.begin());
    for (auto [slot, value] : routine.constants)
      slots[slot] = value;
  }

  std::vector<int64_t> takeSlots() { return std::move(slots); }

  bool run(const std::vector<Step> &steps) {
    for (const Step &step : steps) {
      if (std::visit([&](const auto &action) { return run(action); },
                     step.action))
        continue;
      if (location.empty())
        location = step.location;
      return false;
    }
    return true;
  }

  Error getError() const { return getLocatedError(location, problem); }
  size_t getWorkspaceBytes() const { return workspaceBytes; }

private:
  bool run(const Compute &step);
  bool run(const Check &step);
  bool run(const Allocate &step);
  bool run(const Release &step);
  bool run(const EncodeMap &step);
  bool run(const Launch &step);
  bool run(const If &step) {
    return run(slots[step.condition] ? step.then : step.otherwise);
  }
  bool run(const Loop &step);
  bool run(const CountMultiprocessors &step) {
    slots[step.result] = multiprocessors;
    return true;
  }
  bool run(const Share &step);

  Im2colWindow<int64_t> getWindow(const EncodeMap &step,
                                  TensorMapSpec &spec) const;

  bool fail(std::string message) {
    problem = std::move(message);
    return false;
  }

  /// A part of the workspace that is in use.
  struct Allocation {
    uint64_t start;
    uint64_t end;
    /// How many allocations came before it.
    uint64_t number;
  };

  int64_t multiprocessors;
  const Resources *resources = nullptr;
  LaunchOptions options;
  std::vector<int64_t> slots;
  std::vector<TensorMap> maps;
  /// In the order of their addresses.
  std::vector<Allocation> allocations;
  uint64_t numAllocations = 0;
  size_t workspaceBytes = 0;
  std::string problem;
  std::string location;
};

} // namespace

bool Execution::run(const Compute &step) {
  auto [a, b, c] = step.operands;
  std::optional<int64_t> result = evaluate(step, slots[a], slots[b], slots[c]);
  if (!result)
    return fail("division by zero");
  slots[step.result] = *result;
  return true;
}

bool Execution::run(const Check &step) {
  if (slots[step.condition])
    return true;
  std::string message = step.message;
  for (Slot value : step.values)
    if (size_t hole = message.find("{}"); hole != std::string::npos)
      message.replace(hole, 2, std::to_string(slots[value]));
  return fail(message);
}

bool Execution::run(const Allocate &step) {
  constexpr int64_t maxBytes = int64_t{1} << 48;
  int64_t bytes = step.elementBytes;
  for (Slot size : step.sizes) {
    if (slots[size] < 0)
      return fail("workspace cannot have the size " +
                  std::to_string(slots[size]));
    if (__builtin_mul_overflow(bytes, slots[size], &bytes) || bytes > maxBytes)
      return fail("workspace is larger than the limit of 2^48 bytes");
  }
  // Even an empty array gets an address of its own, by which it is released,
  // but that need not lie in any memory.
  bool isEmpty = bytes == 0;
  bytes = std::max<int64_t>(bytes, 1);

  uint64_t start = 0;
  auto next = allocations.begin();
  for (; next != allocations.end() && start + bytes > next->start; ++next)
    start = alignUp(next->end, kWorkspaceAlignment);
  allocations.insert(next, {start, start + bytes, numAllocations++});
  if (!isEmpty)
    workspaceBytes = std::max(workspaceBytes, start + bytes);
  if (resources && workspaceBytes > options.workspaceBytes)
    return fail("the size of workspace depends on its address");
  slots[step.result] = static_cast<int64_t>(options.workspace + start);
  return true;
}

bool Execution::run(const Release &step) {
  uint64_t start = slots[step.address] - options.workspace;
  return std::erase_if(
             allocations,
             [&](const Allocation &live) { return live.start == start; }) ||
         fail("this memref is not workspace, or is already released");
}

bool Execution::run(const Loop &step) {
  uint64_t older = numAllocations;
  while (run(step.test)) {
    if (!slots[step.condition])
      return true;
    if (!run(step.body))
      return false;
    if (!step.carriesBuffers)
      std::erase_if(allocations, [&](const Allocation &live) {
        return live.number >= older;
      });
  }
  return false;
}

bool Execution::run(const Share &step) {
  SharingCosts::List costs;
  std::ranges::transform(step.costs, costs.begin(),
                         [&](Slot slot) { return slots[slot]; });
  Sharing sharing = chooseSharing(slots[step.tiles], slots[step.trips],
                                  slots[step.residentBlocks],
                                  SharingCosts::fromList(costs), step.scope);
  slots[step.sharedTiles] = sharing.tiles;
  slots[step.ranges] = sharing.ranges;
  slots[step.time] =
      static_cast<int64_t>(std::clamp(sharing.time, 0.0, 0x1p62));
  return true;
}

/// TMA needs pixels to walk over and a place for the filter, even where nothing
/// will be read. An empty array repeats its one element in `spec` for that.
Im2colWindow<int64_t> Execution::getWindow(const EncodeMap &step,
                                           TensorMapSpec &spec) const {
  Im2colWindow<int64_t> window{.channelsPerPixel =
                                   step.im2col->channelsPerPixel,
                               .pixelsPerColumn = step.im2col->pixelsPerColumn};
  for (size_t axis = 0; axis < step.im2col->lower.size(); ++axis) {
    int64_t size = slots[step.sizes[axis + 1]];
    if (size > 1 && spec.sizes[axis + 1] == 1) {
      spec.sizes[axis + 1] = size;
      spec.strides[axis] = 0;
    }
    int64_t lower = slots[step.im2col->lower[axis]];
    auto least = static_cast<int64_t>(lower + 1ULL - spec.sizes[axis + 1]);
    window.lower.push_back(lower);
    window.upper.push_back(std::max(slots[step.im2col->upper[axis]], least));
  }
  return window;
}

bool Execution::run(const EncodeMap &step) {
  if (!resources)
    return true;
  TensorMapSpec spec{.base = static_cast<DeviceAddress>(slots[step.address]),
                     .elementBytes = step.elementBytes,
                     .sizes = std::vector<uint64_t>(step.sizes.size(), 1),
                     .strides = std::vector<uint64_t>(step.strides.size()),
                     .box = step.box,
                     .swizzleBytes = step.swizzleBytes,
                     .traversalStrides = step.traversalStrides,
                     .hasWideAtoms = step.hasWideAtoms,
                     .sumType = step.sumType};
  auto getValue = [&](Slot slot) { return slots[slot]; };
  if (std::ranges::find(step.sizes, 0, getValue) == step.sizes.end())
    std::ranges::transform(step.sizes, spec.sizes.begin(), getValue);
  else
    spec.base =
        (step.isWritten ? resources->sink : resources->zeros).getAddress();

  // An axis of size 1 may have any stride, but TMA checks it all the same.
  uint64_t lastStride = step.elementBytes;
  for (size_t axis = 1; axis < spec.sizes.size(); ++axis) {
    constexpr uint64_t maxStride = (uint64_t{1} << 40) - kTmaAlignment;
    uint64_t dense = alignUp(lastStride * spec.sizes[axis - 1], kTmaAlignment);
    lastStride = spec.strides[axis - 1] =
        spec.sizes[axis] == 1
            ? std::clamp(dense, kTmaAlignment, maxStride)
            : slots[step.strides[axis - 1]] * uint64_t{step.elementBytes};
  }

  if (step.im2col)
    spec.im2col = getWindow(step, spec);

  Result<TensorMap> map = resources->device->encodeTensorMap(spec);
  if (!map)
    return fail(map.error().message);
  maps[step.result] = *map;
  return true;
}

bool Execution::run(const Launch &step) {
  int64_t blocks = slots[step.blocks];
  if (!resources || blocks <= 0)
    return true;
  const Resources::LoadedKernel &loaded = resources->kernels.at(&step);
  if (loaded.maxBlocks == 0)
    return fail("the device has no room for one cluster of '" + step.kernel +
                "'");
  // Equal shares end no later than unequal ones, and stay in step for longer.
  int64_t rounds = (blocks - 1) / loaded.maxBlocks + 1;
  blocks = step.isPersistent ? (blocks - 1) / rounds + 1
                             : std::min(blocks, loaded.maxBlocks);

  std::vector<std::span<const std::byte>> parameters;
  parameters.reserve(step.parameters.size());
  for (auto [source, bytes] : step.parameters)
    parameters.push_back(
        bytes == sizeof(TensorMap)
            ? std::span<const std::byte>(maps[source].bytes)
            : std::as_bytes(std::span(&slots[source], 1)).first(bytes));

  LaunchShape shape{.block = step.block,
                    .startsEarly = step.startsEarly,
                    .stream = options.stream};
  shape.grid[0] = alignUp(blocks, step.block.clusterSize);
  Status status = loaded.kernel->launch(shape, parameters);
  return status || fail(status.error().message);
}

std::vector<int64_t> plan::run(const Estimate &estimate,
                               std::span<const int64_t> arguments,
                               int64_t multiprocessors) {
  Execution execution(estimate, arguments, multiprocessors);
  return execution.run(estimate.steps) ? execution.takeSlots()
                                       : std::vector<int64_t>();
}

Result<size_t> plan::rehearse(const Variant &variant,
                              std::span<const int64_t> slots,
                              int64_t multiprocessors) {
  // No argument is at this address.
  constexpr DeviceAddress nowhere = DeviceAddress{1} << 62;
  Execution execution(variant, slots, multiprocessors, nullptr,
                      {.workspace = nowhere});
  if (!execution.run(variant.steps))
    return execution.getError();
  return execution.getWorkspaceBytes();
}

Status plan::execute(const Variant &variant, std::span<const int64_t> slots,
                     const Resources &resources, const LaunchOptions &options) {
  Execution execution(variant, slots, resources.multiprocessors, &resources,
                      options);
  if (!execution.run(variant.steps))
    return execution.getError();
  return {};
}
