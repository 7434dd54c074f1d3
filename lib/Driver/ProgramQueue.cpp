//===- ProgramQueue.cpp - Compiles ahead while a GPU is timing ------------===//

#include "tile/Driver/ProgramQueue.h"

#include <sys/resource.h>

using namespace tile;

const Result<Program> &PendingProgram::get() {
  auto start = std::chrono::steady_clock::now();
  compiled.wait();
  queue.waited += std::chrono::steady_clock::now() - start;
  if (assembled)
    program.emplace(std::exchange(assembled, {})->load(queue.device));
  return *program;
}

std::shared_ptr<PendingProgram>
ProgramQueue::add(std::function<Result<Source>()> getSource,
                  CompileOptions options) {
  auto pending = std::make_shared<PendingProgram>(*this);
  // The future keeps its task, which so must not keep the future's owner.
  pending->compiled = threads.async([this, weak = std::weak_ptr(pending),
                                     getSource = std::move(getSource),
                                     options = std::move(options)] {
    std::shared_ptr<PendingProgram> owner = weak.lock();
    if (!owner || isClosed)
      return;
    // On Linux this is for the thread, and for the ptxas that it starts.
    constexpr int niceness = 10;
    setpriority(PRIO_PROCESS, 0, niceness);
    Result<Source> source = getSource();
    Result<AssembledPlan> plan =
        source ? AssembledPlan::build(device, *source, options)
               : source.error();
    if (!plan)
      owner->program.emplace(plan.error());
    else if (plan->cubin.empty()) // The driver compiles, which is slow.
      owner->program.emplace(plan->load(device));
    else
      owner->assembled = std::move(*plan);
  });
  return pending;
}
