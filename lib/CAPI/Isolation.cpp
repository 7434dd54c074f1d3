//===- Isolation.cpp - Keeps the compiler's faults from its host ----------===//

#include "Isolation.h"

#include "Guard.h"
#include "llvm/Support/ErrorHandling.h"

#include <cstring>
#include <mutex>
#include <pthread.h>

using namespace tile;
using namespace tile::capi;

static thread_local bool isIsolated = false;

static void abandonIfIsolated(const char *problem, const char *file,
                              unsigned line) {
  if (isIsolated)
    abandon(std::string(file ? file : "") + ":" + std::to_string(line) + ": " +
            (problem ? problem : "unreachable"));
}

// The linker's --wrap sends this library's failed checks here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void __real___assert_fail(const char *, const char *, unsigned, const char *);
void __wrap___assert_fail(const char *condition, const char *file,
                          unsigned line, const char *function) {
  abandonIfIsolated(condition, file, line);
  __real___assert_fail(condition, file, line, function);
}

/// For llvm::llvm_unreachable_internal.
void __wrap__ZN4llvm25llvm_unreachable_internalEPKcS1_j(const char *message,
                                                        const char *file,
                                                        unsigned line) {
  __wrap___assert_fail(message, file, line, "");
}

/// MLIR allocates ops and interfaces with a malloc that it does not check.
void *__real_malloc(size_t);
void *__wrap_malloc(size_t bytes) {
  void *memory = __real_malloc(bytes);
  if (!memory && bytes > 0 && isIsolated)
    abandon("out of memory");
  return memory;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

/// These handlers belong to the LLVM inside this library, and to no other.
static void installHandlers() {
  auto handler = [](void *, const char *reason, bool) { abandon(reason); };
  llvm::install_fatal_error_handler(handler);
  llvm::install_bad_alloc_error_handler(handler);
}

namespace {
struct Job {
  const std::function<Status()> &body;
};
} // namespace

TileError *capi::runIsolated(const std::function<Status()> &body) {
  static std::once_flag once;
  std::call_once(once, installHandlers);

  // The caller's stack may be small, and a fault leaves LLVM's thread-local
  // state pointing into frames that are gone.
  constexpr size_t stackBytes = 16 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  Job job{body};
  pthread_t thread;
  int code = pthread_create(
      &thread, &attributes,
      [](void *erased) -> void * {
        isIsolated = true;
        return guard(static_cast<Job *>(erased)->body);
      },
      &job);
  pthread_attr_destroy(&attributes);
  if (code)
    return guard([&] {
      return Error{std::string("cannot start a thread to compile on: ") +
                   std::strerror(code)};
    });
  void *error = nullptr;
  pthread_join(thread, &error);
  return static_cast<TileError *>(error);
}
