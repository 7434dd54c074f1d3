//===- Isolation.cpp - Keeps the compiler's faults from its host ----------===//

#include "Isolation.h"

#include "Guard.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"

#include <array>
#include <csetjmp>
#include <cstring>
#include <mutex>
#include <pthread.h>

using namespace tile;
using namespace tile::capi;

namespace {
struct Job {
  const std::function<Status()> &body;
  std::jmp_buf start{};
  /// Not a string, since there may be no memory for one.
  std::array<char, 1024> fault{};
};
} // namespace

static thread_local Job *isolatedJob = nullptr;

/// Jumps, because an exception cannot pass all of MLIR's frames: the unwind
/// entry of an empty function hides that of the next one.
static void leaveIfIsolated(const llvm::Twine &fault) {
  if (!isolatedJob)
    return;
  llvm::SmallString<1024> storage;
  llvm::StringRef text =
      fault.toStringRef(storage).take_front(isolatedJob->fault.size() - 1);
  llvm::copy(text, isolatedJob->fault.begin());
  std::longjmp(isolatedJob->start, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

static Status runJob(Job &job) {
  if (setjmp(job.start)) { // NOLINT(modernize-avoid-setjmp-longjmp)
    isolatedJob = nullptr;
    abandon(job.fault.data());
  }
  isolatedJob = &job;
  Status status = job.body();
  isolatedJob = nullptr;
  return status;
}

// The linker's --wrap sends this library's failed checks and allocations here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void __real___assert_fail(const char *, const char *, unsigned, const char *);
void __wrap___assert_fail(const char *condition, const char *file,
                          unsigned line, const char *function) {
  leaveIfIsolated(llvm::Twine(file ? file : "") + ":" + llvm::Twine(line) +
                  ": " + (condition ? condition : "unreachable"));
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
  if (!memory && bytes > 0)
    leaveIfIsolated("out of memory");
  return memory;
}

/// For operator new.
void *__real__Znwm(size_t);
void *__wrap__Znwm(size_t bytes) {
  if (void *memory = operator new(bytes, std::nothrow))
    return memory;
  leaveIfIsolated("out of memory");
  return __real__Znwm(bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

/// These handlers belong to the LLVM inside this library, and to no other.
static void installHandlers() {
  auto handler = [](void *, const char *reason, bool) {
    leaveIfIsolated(reason);
    abandon(reason);
  };
  llvm::install_fatal_error_handler(handler);
  llvm::install_bad_alloc_error_handler(handler);
}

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
        return guard([&] { return runJob(*static_cast<Job *>(erased)); });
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
