//===- Program.h - Runs a launch plan on a device ---------------*- C++ -*-===//

#ifndef TILE_RUNTIME_PROGRAM_H
#define TILE_RUNTIME_PROGRAM_H

#include "tile/Runtime/Argument.h"
#include "tile/Runtime/Plan.h"

namespace tile {

struct LaunchOptions {
  Stream stream = nullptr;
  /// The caller's workspace, aligned to 256 bytes. Without one, the program
  /// keeps its own for each stream, and for each graph.
  DeviceAddress workspace = 0;
  size_t workspaceBytes = 0;
};

/// Checks arguments against an entry's types, but not against any facts.
Status checkArgumentTypes(const plan::Entry &entry,
                          std::span<const Argument> arguments);

/// The same, and gives the arguments' slots. A stride on which no element
/// depends takes the value that the type gives it.
Status bindArguments(const plan::Entry &entry,
                     std::span<const Argument> arguments,
                     std::vector<int64_t> &slots);

/// Checks all that a launch demands of arguments: types, facts and overlap.
Status checkArguments(const plan::Entry &entry,
                      std::span<const Argument> arguments);

/// Fails if a kernel of the entry needs more shared memory than the device has.
Status checkSharedMemory(const Device &device, const plan::Entry &entry);

/// An entry of a plan, loaded on a device that must outlive it. Several threads
/// may launch it at once if the device allows that, as the GPU does.
class Program {
public:
  /// An empty `entry` stands for the plan's only one.
  static Result<Program> load(Device &device, const Plan &plan,
                              std::string_view entry = {});

  Program(Program &&) noexcept;
  Program &operator=(Program &&) noexcept;
  ~Program();

  const plan::Entry &getEntry() const;

  /// The variant that a launch with these arguments takes.
  Result<const plan::Variant *>
  selectVariant(std::span<const Argument> arguments) const;
  /// A line for each earlier variant, with a fact that these arguments lack,
  /// and one for the variant that they take.
  Result<std::string> explainVariant(std::span<const Argument> arguments) const;

  Result<size_t> getWorkspaceBytes(std::span<const Argument> arguments) const;

  /// Starts the program's kernels, and does not wait for them. If an argument
  /// or an assertion is wrong, it starts none.
  Status launch(std::span<const Argument> arguments,
                const LaunchOptions &options = {}) const;

private:
  struct State;
  explicit Program(std::unique_ptr<State> state);

  std::unique_ptr<State> state;
};

} // namespace tile

#endif // TILE_RUNTIME_PROGRAM_H
