//===- Guard.h - Turns every failure into a TileError -----------*- C++ -*-===//

#ifndef TILE_LIB_CAPI_GUARD_H
#define TILE_LIB_CAPI_GUARD_H

#include "tile-c/Runtime.h"
#include "tile/Runtime/Result.h"

#include <initializer_list>

namespace tile::capi {

/// Leaves the innermost `guard` of this thread, which then fails. Nothing that
/// it was using is destroyed, because that state cannot be trusted.
[[noreturn]] void abandon(const std::string &reason);

TileError *guard(Status (*call)(const void *), const void *body);

/// Runs `body`, which returns a `Status`. A lack of memory is an error too.
template <typename Body>
TileError *guard(const Body &body) {
  return guard(
      [](const void *erased) -> Status {
        return (*static_cast<const Body *>(erased))();
      },
      &body);
}

/// A parameter that must not be null.
struct Required {
  const char *name;
  bool isGiven;
};

/// `guard`, for a function of the API that needs these parameters.
template <typename Body>
TileError *guard(const char *function, std::initializer_list<Required> required,
                 const Body &body) {
  return guard([&]() -> Status {
    for (auto [name, isGiven] : required)
      if (!isGiven)
        return Error{std::string(function) + " was given a null " + name};
    return body();
  });
}

/// Sets a result to null, so that it is safe to destroy after a failure.
template <typename T>
Required clearResult(T **result) {
  if (result)
    *result = nullptr;
  return {"place for its result", result != nullptr};
}

} // namespace tile::capi

#endif // TILE_LIB_CAPI_GUARD_H
