//===- Programs.cpp - The C API's loading and launching -------------------===//

#include "Arguments.h"
#include "Guard.h"
#include "Handles.h"

#include <algorithm>

using namespace tile;
using namespace tile::capi;

static Status load(const TileDevice &device, const Plan &plan,
                   const char *entry, TileProgram **program) {
  Result<Program> loaded =
      Program::load(*device.shared->device, plan, entry ? entry : "");
  if (!loaded)
    return loaded.error();
  *program = new TileProgram{device.shared, std::move(*loaded), plan.arch};
  return {};
}

TileError *tileProgramLoad(TileDevice *device, const TilePlan *plan,
                           const char *entry, TileProgram **program) {
  auto turn = takeTurn(device);
  return guard(__func__,
               {clearResult(program),
                {"device", device != nullptr},
                {"plan", plan != nullptr}},
               [&] { return load(*device, plan->plan, entry, program); });
}

static Result<Plan> choosePlan(const SharedDevice &device,
                               std::span<const TileStoredPlan> plans,
                               const char *name) {
  std::string known, misfits;
  const TileStoredPlan *last = nullptr;
  for (const TileStoredPlan &stored : plans) {
    // A plan may go on to serve a later range of GPUs.
    if (!last || stored.json != last->json ||
        stored.leastCapability < last->leastCapability)
      known += (known.empty() ? ", only for sm_" : ", sm_") +
               std::to_string(stored.leastCapability);
    last = &stored;
    if (device.capability < stored.leastCapability ||
        device.capability > stored.greatestCapability || !stored.json)
      continue;
    Result<Plan> plan = Plan::parse({stored.json, stored.bytes});
    if (!plan)
      return plan;
    Result<const plan::Entry *> entry = plan->getEntry(name ? name : "");
    if (!entry)
      return entry.error();
    Status fit = checkSharedMemory(*device.device, **entry);
    if (fit)
      return plan;
    misfits += "; in that for " + plan->arch + ", " + fit.error().message;
  }
  return Error{"there is no code for the device (" + device.name +
               "), which is an sm_" + std::to_string(device.capability) +
               known + misfits};
}

TileError *tileProgramLoadStored(TileDevice *device,
                                 const TileStoredPlan *plans, size_t count,
                                 const char *entry, TileProgram **program) {
  auto turn = takeTurn(device);
  return guard(
      __func__,
      {clearResult(program),
       {"device", device != nullptr},
       {"list of plans", plans != nullptr}},
      [&] {
        Result<Plan> plan = choosePlan(*device->shared, {plans, count}, entry);
        return plan ? load(*device, *plan, entry, program) : plan.error();
      });
}

void tileProgramDestroy(TileProgram *program) { destroyInTurn(program); }

const char *tileProgramGetArch(const TileProgram *program) {
  return program ? program->arch.c_str() : "";
}

size_t tileProgramGetNumArguments(const TileProgram *program) {
  return program ? program->program.getEntry().arguments.size() : 0;
}

TileError *tileProgramGetArgument(const TileProgram *program, size_t index,
                                  TileArgument *argument) {
  return guard(__func__,
               {{"program", program != nullptr},
                {"place for its result", argument != nullptr}},
               [&]() -> Status {
                 const plan::Entry &entry = program->program.getEntry();
                 if (index >= entry.arguments.size())
                   return entry.getArgumentError(index, "does not exist");
                 *argument = describeArgument(entry.arguments[index]);
                 return {};
               });
}

/// Calls `body` with the arguments as the runtime takes them.
template <typename Body>
static TileError *useArguments(const char *function, const TileProgram *program,
                               const TileArgument *given, size_t count,
                               const Body &body) {
  return guard(
      function,
      {{"program", program != nullptr}, {"list of arguments", given || !count}},
      [&] {
        std::vector<Argument> arguments;
        Status status = convertArguments(program->program.getEntry(),
                                         {given, count}, arguments);
        return status ? body(arguments) : status;
      });
}

TileError *tileProgramGetWorkspaceBytes(const TileProgram *program,
                                        const TileArgument *arguments,
                                        size_t count, size_t *bytes) {
  return useArguments(__func__, program, arguments, count,
                      [&](std::span<const Argument> converted) -> Status {
                        Result<size_t> needed =
                            program->program.getWorkspaceBytes(converted);
                        if (!needed)
                          return needed.error();
                        if (bytes)
                          *bytes = *needed;
                        return {};
                      });
}

TileError *tileProgramGetVariant(const TileProgram *program,
                                 const TileArgument *arguments, size_t count,
                                 const char **name) {
  if (name)
    *name = nullptr;
  return useArguments(__func__, program, arguments, count,
                      [&](std::span<const Argument> converted) -> Status {
                        Result<const plan::Variant *> variant =
                            program->program.selectVariant(converted);
                        if (!variant)
                          return variant.error();
                        if (name)
                          *name = (*variant)->name.c_str();
                        return {};
                      });
}

static Result<LaunchOptions> convertOptions(const TileLaunchOptions *options) {
  if (!options)
    return LaunchOptions();
  if (options->size < sizeof(TileLaunchOptions))
    return Error{"the launch options have the size " +
                 std::to_string(options->size) +
                 "; start them from TILE_LAUNCH_OPTIONS_INIT"};
  std::span bytes(reinterpret_cast<const char *>(options), options->size);
  if (std::ranges::any_of(bytes.subspan(sizeof(TileLaunchOptions)),
                          std::identity()))
    return Error{"a launch option is set that only a later release has"};
  return LaunchOptions{options->stream,
                       reinterpret_cast<DeviceAddress>(options->workspace),
                       options->workspaceBytes};
}

TileError *tileProgramLaunch(const TileProgram *program,
                             const TileArgument *arguments, size_t count,
                             const TileLaunchOptions *options) {
  auto turn = takeTurn(program);
  return useArguments(__func__, program, arguments, count,
                      [&](std::span<const Argument> converted) {
                        Result<LaunchOptions> launch = convertOptions(options);
                        return launch
                                   ? program->program.launch(converted, *launch)
                                   : launch.error();
                      });
}
