//===- Program.cpp - Runs a launch plan on a device -----------------------===//

#include "tile/Runtime/Program.h"

#include "Binding.h"
#include "Execution.h"
#include "Overlap.h"
#include "TilingChoice.h"
#include "Workspaces.h"

#include <algorithm>
#include <mutex>

using namespace tile;
using namespace tile::plan;

struct Program::State {
  /// Fills the slots of the arguments, and picks their variant.
  Result<const Variant *> bind(std::span<const Argument> arguments,
                               std::vector<int64_t> &slots) const;

  Entry entry;
  std::optional<TilingChoice> tilings;
  Resources resources;
  /// Held through a launch that uses `workspaces`, so that its kernels follow
  /// each other on the stream.
  std::mutex mutex;
  Workspaces workspaces;
};

Program::Program(std::unique_ptr<State> state) : state(std::move(state)) {}
Program::Program(Program &&) noexcept = default;
Program &Program::operator=(Program &&) noexcept = default;
Program::~Program() = default;

Result<Program> Program::load(Device &device, const Plan &plan,
                              std::string_view entry) {
  if (Status status = plan.verify(); !status)
    return status.error();
  Result<const Entry *> found = plan.getEntry(entry);
  if (!found)
    return found.error();
  if (Status status = checkSharedMemory(device, **found); !status)
    return status.error();
  auto state = std::make_unique<State>();
  state->entry = **found;
  Result<Resources> resources = Resources::load(device, plan, state->entry);
  if (!resources)
    return resources.error();
  state->resources = std::move(*resources);
  state->tilings.emplace(state->entry, state->resources.multiprocessors);
  return Program(std::move(state));
}

const Entry &Program::getEntry() const { return state->entry; }

Result<const Variant *>
Program::State::bind(std::span<const Argument> arguments,
                     std::vector<int64_t> &slots) const {
  if (Status status = bindArguments(entry, arguments, slots); !status)
    return status.error();
  if (const Variant *fastest = tilings->select(slots))
    return fastest;
  return plan::selectVariant(entry, slots);
}

Status tile::checkArguments(const Entry &entry,
                            std::span<const Argument> arguments) {
  std::vector<int64_t> slots;
  if (Status status = bindArguments(entry, arguments, slots); !status)
    return status;
  Result<const Variant *> variant = selectVariant(entry, slots);
  return variant ? checkOverlap(entry, arguments) : variant.error();
}

Result<const Variant *>
Program::selectVariant(std::span<const Argument> arguments) const {
  std::vector<int64_t> slots;
  return state->bind(arguments, slots);
}

Result<std::string>
Program::explainVariant(std::span<const Argument> arguments) const {
  std::vector<int64_t> slots;
  Result<const Variant *> variant = state->bind(arguments, slots);
  if (!variant)
    return variant.error();
  return state->tilings->explain(slots) +
         explainChoice(state->entry, **variant, slots);
}

Result<size_t>
Program::getWorkspaceBytes(std::span<const Argument> arguments) const {
  std::vector<int64_t> slots;
  Result<const Variant *> variant = state->bind(arguments, slots);
  if (!variant)
    return variant.error();
  return rehearse(**variant, slots, state->resources.multiprocessors);
}

static Status checkReachable(Device &device, const Entry &entry,
                             std::span<const Argument> arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Argument &argument = arguments[index];
    if (!argument.isBuffer || std::ranges::count(argument.sizes, 0))
      continue;
    if (Status status = device.checkReachable(argument.bits); !status)
      return entry.getArgumentError(index, status.error().message);
  }
  return {};
}

static Status checkWorkspace(Device &device, size_t bytes,
                             const LaunchOptions &options) {
  if (options.workspaceBytes < bytes)
    return Error{"the launch needs " + std::to_string(bytes) +
                 " bytes of workspace, but was given " +
                 std::to_string(options.workspaceBytes)};
  if (options.workspace % kWorkspaceAlignment)
    return Error{"the workspace must be aligned to " +
                 std::to_string(kWorkspaceAlignment) + " bytes"};
  if (Status status = device.checkReachable(options.workspace); !status)
    return Error{"the workspace " + status.error().message};
  return {};
}

Status Program::launch(std::span<const Argument> arguments,
                       const LaunchOptions &options) const {
  const Entry &entry = state->entry;
  Device &device = *state->resources.device;
  std::vector<int64_t> slots;
  Result<const Variant *> variant = state->bind(arguments, slots);
  if (!variant)
    return variant.error();
  if (Status status = checkOverlap(entry, arguments); !status)
    return status;
  if (Status status = checkReachable(device, entry, arguments); !status)
    return status;
  Result<size_t> bytes =
      rehearse(**variant, slots, state->resources.multiprocessors);
  if (!bytes)
    return bytes.error();

  LaunchOptions actual = options;
  std::unique_lock lock(state->mutex, std::defer_lock);
  if (*bytes && options.workspace) {
    if (Status status = checkWorkspace(device, *bytes, options); !status)
      return status;
  } else if (*bytes) {
    lock.lock();
    Result<const DeviceMemory *> own =
        state->workspaces.provide(device, options.stream, *bytes);
    if (!own)
      return own.error();
    actual.workspace = (*own)->getAddress();
    actual.workspaceBytes = (*own)->getBytes();
  }
  return execute(**variant, slots, state->resources, actual);
}
