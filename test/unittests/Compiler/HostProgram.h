//===- HostProgram.h - Runs host IR on a device that only records ---------===//

#ifndef TILE_TEST_UNITTESTS_COMPILER_HOSTPROGRAM_H
#define TILE_TEST_UNITTESTS_COMPILER_HOSTPROGRAM_H

#include "../Expect.h"
#include "Compiler/PlanEmitter.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Runtime/Program.h"

#include <cstring>

namespace tile {

class RecordingDevice : public Device {
public:
  /// The parameters of a launch, each zero-extended.
  using Parameters = std::vector<int64_t>;

  std::string getName() const override { return "recorder"; }
  Result<DeviceAddress> allocate(size_t bytes) override {
    allocations.push_back(bytes);
    return DeviceAddress{allocations.size() << 32};
  }
  void release(DeviceAddress) override {}
  Status write(DeviceAddress, std::span<const std::byte>) override {
    return {};
  }
  Status read(std::span<std::byte>, DeviceAddress) override { return {}; }
  Status synchronize() override { return {}; }
  Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) override {
    maps.push_back(spec);
    return TensorMap();
  }
  Result<std::unique_ptr<Module>> load(std::string_view,
                                       std::string_view) override {
    return std::unique_ptr<Module>(std::make_unique<Code>(*this));
  }

  std::vector<size_t> allocations;
  std::vector<TensorMapSpec> maps;
  std::vector<uint32_t> blocks;
  std::vector<Parameters> launches;

private:
  struct Code : Module, Kernel {
    explicit Code(RecordingDevice &device) : device(device) {}
    Result<std::unique_ptr<Kernel>> getKernel(std::string_view) override {
      return std::unique_ptr<Kernel>(std::make_unique<Code>(device));
    }
    Result<uint32_t> getResidentBlocks(const BlockShape &) override {
      return 7U;
    }
    Status
    launch(const LaunchShape &shape,
           std::span<const std::span<const std::byte>> parameters) override {
      device.blocks.push_back(shape.grid[0]);
      Parameters &seen = device.launches.emplace_back();
      for (std::span<const std::byte> bytes : parameters)
        std::memcpy(&seen.emplace_back(), bytes.data(),
                    std::min(bytes.size(), sizeof(int64_t)));
      return {};
    }

    RecordingDevice &device;
  };
};

/// The plan for the variants of "f". Within them, `REPORT(values : types)`
/// launches one block with those arguments.
inline Result<Plan> emitPlan(std::string text) {
  constexpr std::string_view macro = "REPORT(";
  for (size_t at = 0; (at = text.find(macro)) != std::string::npos;) {
    text.insert(text.find(')', at) + 1, " {threads = 32, shared_bytes = 0}");
    text.replace(at, macro.size(),
                 "tile_gpu.call_kernel @kernels::@k blocks %c1 (");
  }
  Result<std::unique_ptr<ParsedSource>> parsed =
      ParsedSource::parseIR({text, "f.mlir"});
  if (!parsed)
    return parsed.error();
  mlir::FailureOr<plan::Entry> entry =
      getSignature(take((*parsed)->getProgram("f")));
  if (failed(entry) || failed(emitVariants((*parsed)->getModule(), *entry)))
    return (*parsed)->takeError();
  // Each test then covers the JSON form too.
  return Plan::parse(Plan{.entries = {std::move(*entry)}}.toJson());
}

/// A variant of "f" whose body starts on line 2, after `%c0`, `%c1` and `%c2`.
inline std::string makeVariant(const std::string &arguments,
                               const std::string &body,
                               const std::string &name = "f") {
  return "func.func @" + name + "(" + arguments +
         ") attributes {tile.variant_of = \"f\"} { "
         "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index "
         "%c2 = arith.constant 2 : index\n" +
         body + "\nreturn }\n";
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_COMPILER_HOSTPROGRAM_H
