//===- IsolationTest.cpp - Faults of the compiler that a host survives ----===//

#include "CAPI/Isolation.h"

#include "Client.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MemAlloc.h"

#include <regex>

using namespace tile;
using capi::runIsolated;

TEST(Isolation, TurnsFaultsIntoErrors) {
  testing::internal::CaptureStderr();
  EXPECT_ERROR(runIsolated([]() -> Status {
                 llvm::report_fatal_error("Cannot select");
               }),
               "internal error: Cannot select");
#ifndef NDEBUG
  EXPECT_ERROR(runIsolated([]() -> Status { llvm_unreachable("no such op"); }),
               "no such op");
  EXPECT_ERROR(runIsolated([]() -> Status { return *Status(Error{}); }),
               "value of a failed result");
#endif
  static void *volatile memory;
  EXPECT_ERROR(runIsolated([] {
                 memory = operator new(SIZE_MAX / 4);
                 return Status();
               }),
               "out of memory");
  EXPECT_ERROR(runIsolated([] {
                 memory = llvm::safe_malloc(SIZE_MAX / 4);
                 return Status();
               }),
               "out of memory");
  EXPECT_ERROR(runIsolated([] {
                 memory = std::malloc(SIZE_MAX / 4);
                 return Status();
               }),
               "out of memory");
  EXPECT_EQ(memory, nullptr);
  // ASan's allocator remarks on each request that it refuses.
  EXPECT_EQ(std::regex_replace(testing::internal::GetCapturedStderr(),
                               std::regex(".*Sanitizer failed to allocate.*\n"),
                               ""),
            "");

  PlanOwner plan;
  EXPECT_OK(compile(kCounter, plan));
}
