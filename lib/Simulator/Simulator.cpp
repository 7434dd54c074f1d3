//===- Simulator.cpp - The simulator as a device --------------------------===//

#include "Machine.h"
#include "TensorMaps.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

struct DeviceState {
  SimulatorOptions options;
  GlobalMemory memory;
  SimulatorCounters counters;
};

class SimulatedKernel final : public Kernel {
public:
  SimulatedKernel(DeviceState &device, const PtxModule &module,
                  const PtxKernel &kernel)
      : device(device), module(module), kernel(kernel) {}

  Result<uint32_t> getResidentBlocks(const BlockShape &requested) override {
    Result<BlockShape> block = checkBlock(requested);
    if (!block)
      return block.error();
    return std::max(device.options.residentBlocks / block->clusterSize, 1u) *
           block->clusterSize;
  }

  Status
  launch(const LaunchShape &shape,
         std::span<const std::span<const std::byte>> parameters) override;

private:
  /// Returns `block`, with the cluster size that the kernel may prescribe.
  Result<BlockShape> checkBlock(BlockShape block) const;

  template <typename... Parts>
  Error refuse(const Parts &...parts) const {
    return {concat("cannot launch '", kernel.entry.name, "': ", parts...)};
  }

  DeviceState &device;
  const PtxModule &module;
  const PtxKernel &kernel;
};

class SimulatedModule final : public Module {
public:
  explicit SimulatedModule(DeviceState &device) : device(device) {}
  ~SimulatedModule() override {
    for (DeviceAddress variable : code.variables)
      device.memory.release(variable);
  }

  Result<std::unique_ptr<Kernel>> getKernel(std::string_view name) override {
    std::string names;
    for (const std::unique_ptr<PtxKernel> &kernel : code.kernels) {
      if (kernel->entry.name == name)
        return std::unique_ptr<Kernel>(
            std::make_unique<SimulatedKernel>(device, code, *kernel));
      names +=
          concat(names.empty() ? "; it has '" : ", '", kernel->entry.name, "'");
    }
    return Error{concat(code.name, " has no kernel '", name, "'", names)};
  }

  DeviceState &device;
  PtxModule code;
};

class SimulatedDevice final : public Simulator {
public:
  explicit SimulatedDevice(SimulatorOptions options)
      : state{std::move(options)} {}

  std::string getName() const override { return "simulator"; }
  int getMultiprocessors() const override {
    return static_cast<int>(state.options.residentBlocks);
  }
  std::optional<uint32_t> getSharedLimit() const override {
    if (!state.options.capability)
      return std::nullopt;
    return PtxTarget{.number = state.options.capability}.getSharedLimit();
  }

  Result<DeviceAddress> allocate(size_t bytes) override {
    return state.memory.allocate(bytes, true);
  }
  void release(DeviceAddress address) override {
    state.memory.release(address);
  }

  Status write(DeviceAddress to, std::span<const std::byte> from) override {
    Result<std::byte *> data = locate(to, from.size());
    if (!data)
      return data.error();
    std::ranges::copy(from, *data);
    return {};
  }
  Status read(std::span<std::byte> to, DeviceAddress from) override {
    Result<std::byte *> data = locate(from, to.size());
    if (!data)
      return data.error();
    std::copy_n(*data, to.size(), to.begin());
    return {};
  }

  Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) override {
    Result<EncodedMap> map = EncodedMap::create(spec);
    if (!map)
      return map.error();
    TensorMap encoded;
    std::memcpy(encoded.bytes.data(), &*map, sizeof(EncodedMap));
    return encoded;
  }

  Result<std::unique_ptr<Module>> load(std::string_view code,
                                       std::string_view name) override {
    auto module = std::make_unique<SimulatedModule>(state);
    module->code.name = name;
    if (Status parsed = parsePtx(code, state.memory, module->code); !parsed)
      return parsed.error();
    return std::unique_ptr<Module>(std::move(module));
  }

  Status synchronize() override { return {}; }

  const SimulatorCounters &getCounters() const override {
    return state.counters;
  }
  void resetCounters() override { state.counters = {}; }

  std::vector<PtxEntry> getEntries(const Module &module) const override {
    const PtxModule &code = static_cast<const SimulatedModule &>(module).code;
    std::vector<PtxEntry> entries;
    entries.reserve(code.kernels.size());
    for (const std::unique_ptr<PtxKernel> &kernel : code.kernels)
      entries.push_back(kernel->entry);
    return entries;
  }

private:
  Result<std::byte *> locate(DeviceAddress address, size_t bytes) const {
    if (!bytes)
      return static_cast<std::byte *>(nullptr);
    Allocation *allocation = state.memory.find(address);
    if (!allocation || !allocation->contains(address, bytes))
      return Error{concat("out-of-bounds copy of ", bytes, " bytes at ",
                          state.memory.describe(address))};
    return allocation->data + (address - allocation->base);
  }

  DeviceState state;
};

} // namespace

Result<BlockShape> SimulatedKernel::checkBlock(BlockShape block) const {
  uint32_t most = std::min(kernel.maxThreads ? kernel.maxThreads : 1024, 1024u);
  if (block.threads < 1 || block.threads > most)
    return refuse("a block has 1 to ", most, " threads, not ", block.threads);
  auto [x, y, z] = kernel.requiredThreads;
  if (x && block.threads != x * y * z)
    return refuse(".reqntid asks for ", x * y * z, " threads, not ",
                  block.threads);

  uint64_t sharedBytes = uint64_t(kernel.getDynamicSharedStart()) -
                         sharedStart + block.sharedBytes;
  if (sharedBytes > module.target.getSharedLimit())
    return refuse("it needs ", sharedBytes, " bytes of shared memory, but ",
                  module.target.name, " has ", module.target.getSharedLimit());

  if (auto [length, height, depth] = kernel.requiredCluster; length) {
    if (height * depth != 1)
      return refuse("the simulator forms clusters along x only");
    if (block.clusterSize != 1 && block.clusterSize != length)
      return refuse(".reqnctapercluster asks for ", length, " blocks, not ",
                    block.clusterSize);
    block.clusterSize = length;
  }
  uint32_t largest = module.target.number >= 90 ? 16 : 1;
  if (block.clusterSize < 1 || block.clusterSize > largest)
    return refuse(module.target.name, " has no clusters of ", block.clusterSize,
                  " blocks");
  return block;
}

Status SimulatedKernel::launch(
    const LaunchShape &shape,
    std::span<const std::span<const std::byte>> parameters) {
  Result<BlockShape> block = checkBlock(shape.block);
  if (!block)
    return block.error();
  auto [x, y, z] = shape.grid;
  if (!x || !y || !z || x >> 31 || y >> 16 || z >> 16)
    return refuse("the grid (", x, ", ", y, ", ", z,
                  ") is not from 1 to (2147483647, 65535, 65535)");
  if (x % block->clusterSize)
    return refuse(x, " blocks are not whole clusters of ", block->clusterSize);

  const std::vector<PtxEntry::Parameter> &declared = kernel.entry.parameters;
  if (parameters.size() != declared.size())
    return refuse("it takes ", declared.size(), " parameters, not ",
                  parameters.size());
  std::vector<std::byte> bytes(kernel.parameterBytes);
  for (size_t i = 0; i < declared.size(); ++i) {
    if (parameters[i].size() != declared[i].bytes)
      return refuse("parameter ", i, " has ", declared[i].bytes, " bytes, not ",
                    parameters[i].size());
    std::ranges::copy(parameters[i],
                      bytes.begin() + kernel.parameterOffsets[i]);
  }

  Launch launch{device.options,
                device.memory,
                module,
                kernel,
                {shape.grid, *block, shape.startsEarly},
                kernel.requiredThreads[0] ? kernel.requiredThreads
                                          : std::array{block->threads, 1u, 1u},
                std::move(bytes)};
  return launch.run(device.counters);
}

std::unique_ptr<Simulator> tile::createSimulator(SimulatorOptions options) {
  return std::make_unique<SimulatedDevice>(std::move(options));
}
