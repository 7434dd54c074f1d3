//===- Guard.cpp - Turns every failure into a TileError -------------------===//
//
// The only file that is compiled with exceptions. They pass through the frames
// of all others without running destructors.
//
//===----------------------------------------------------------------------===//

#include "Guard.h"

#include "Handles.h"

#include <stdexcept>

using namespace tile;

/// Stands for the error that there is no memory to describe.
static TileError outOfMemory;

void capi::abandon(const std::string &reason) {
  throw std::runtime_error(reason);
}

TileError *capi::guard(Status (*call)(const void *), const void *body) try {
  try {
    Status status = call(body);
    return status ? nullptr : new TileError{status.error().message};
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &exception) {
    return new TileError{std::string("internal error: ") + exception.what()};
  }
} catch (const std::bad_alloc &) {
  return &outOfMemory;
}

const char *tileErrorGetMessage(const TileError *error) {
  if (error == &outOfMemory)
    return "out of memory";
  return error ? error->message.c_str() : "";
}

void tileErrorDestroy(TileError *error) {
  if (error != &outOfMemory)
    delete error;
}
