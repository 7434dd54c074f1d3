//===- CudaDriver.cpp - The part of the CUDA driver's ABI that tile uses --===//

#include "CudaDriver.h"

#include <dlfcn.h>

using namespace tile;
using namespace tile::cuda;

Result<Driver> Driver::load(const std::string &library) {
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return Error{std::string("no GPU is available: the NVIDIA driver is "
                             "missing, or cannot be loaded (") +
                 dlerror() + ")"};

  Driver driver;
  const char *missing = nullptr;
  auto resolve = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (!function && !missing)
      missing = name;
  };
#define TILE_RESOLVE(member, symbol, ...) resolve(driver.member, #symbol);
  TILE_CUDA_FUNCTIONS(TILE_RESOLVE)
#undef TILE_RESOLVE
  if (missing)
    return Error{"no GPU is available: the NVIDIA driver " + library +
                 " lacks " + missing + "; one for CUDA 12 or later has it"};

  if (Code code = driver.init(0); code != kSuccess)
    return Error{"no GPU is available: " + driver.describe(code)};
  return driver;
}

std::string Driver::describe(Code code) const {
  const char *name = nullptr;
  const char *text = nullptr;
  if (getErrorName(code, &name) != kSuccess ||
      getErrorString(code, &text) != kSuccess)
    return "CUDA error " + std::to_string(code);
  return std::string(text) + " (" + name + ")";
}

Status Driver::check(Code code, const char *action) const {
  if (code == kSuccess)
    return {};
  return Error{std::string("cannot ") + action + ": " + describe(code)};
}
