//===- Worker.h - Runs jobs in a process of their own -----------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_FUZZ_WORKER_H
#define TILE_TOOLS_TILE_FUZZ_WORKER_H

#include "Checker.h"
#include "llvm/ADT/ArrayRef.h"

#include <chrono>
#include <functional>
#include <optional>
#include <sys/types.h>

namespace tile::fuzz {

/// A child process that takes one job at a time, so that a crash or a hang
/// costs only that job. It is replaced after any failure, which may have left a
/// GPU's context unusable. The parent must have no other threads.
class Worker {
public:
  using Job = std::function<Verdict(const std::string &)>;

  Worker(Job job, std::chrono::seconds timeLimit)
      : job(std::move(job)), timeLimit(timeLimit) {}
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  ~Worker() { stop(); }

  bool isBusy() const { return deadline.has_value(); }
  void start(const std::string &input);
  /// The verdict, once the job has ended. Does not wait.
  std::optional<Verdict> poll();
  /// Returns when it is worth polling one of them again.
  static void waitForAny(llvm::ArrayRef<const Worker *> workers);

  Verdict run(const std::string &input);

private:
  void spawn();
  /// Returns the child's wait status.
  int stop();

  Job job;
  std::chrono::seconds timeLimit;
  pid_t child = -1;
  int socket = -1;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::string received;
};

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_WORKER_H
