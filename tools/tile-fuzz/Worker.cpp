//===- Worker.cpp - Runs jobs in a process of their own -------------------===//
//
//
// A request and a reply are both text that ends in a zero byte. A reply is what
// the child wrote to its standard error, then the message, then the outcome as
// one letter.
//
//===----------------------------------------------------------------------===//

#include "Worker.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Signals.h"

#include <array>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace tile::fuzz;
using Clock = std::chrono::steady_clock;

/// A broken connection shows in the reply.
static void sendText(int socket, const std::string &text) {
  std::string_view rest(text.c_str(), text.size() + 1);
  while (!rest.empty()) {
    ssize_t sent = llvm::sys::RetryAfterSignal(-1, send, socket, rest.data(),
                                               rest.size(), MSG_NOSIGNAL);
    if (sent < 0)
      return;
    rest.remove_prefix(sent);
  }
}

/// Appends to `text`, and returns false if the other side has gone.
static bool receive(int socket, std::string &text, int flags) {
  std::array<char, 4096> chunk{};
  while (!text.ends_with('\0')) {
    ssize_t count = recv(socket, chunk.data(), chunk.size(), flags);
    if (count <= 0)
      return count < 0 && (errno == EAGAIN || errno == EINTR);
    text.append(chunk.data(), count);
  }
  return true;
}

void Worker::spawn() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    return;
  child = fork();
  if (child != 0) {
    close(ends[1]);
    socket = ends[0];
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(ends[0]);
  dup2(ends[1], STDERR_FILENO);
  llvm::sys::PrintStackTraceOnErrorSignal("");
  for (std::string input; receive(ends[1], input, 0);) {
    if (!input.ends_with('\0'))
      continue;
    input.pop_back();
    Verdict verdict = job(std::exchange(input, {}));
    std::erase(verdict.message, '\0');
    sendText(ends[1],
             verdict.message +
                 static_cast<char>('a' + static_cast<int>(verdict.outcome)));
  }
  _exit(0);
}

int Worker::stop() {
  int status = 0;
  if (child > 0) {
    kill(child, SIGKILL);
    llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  }
  if (socket >= 0)
    close(socket);
  child = socket = -1;
  return status;
}

void Worker::start(const std::string &input) {
  if (child < 0)
    spawn();
  deadline = Clock::now() + timeLimit;
  sendText(socket, input);
}

std::optional<Verdict> Worker::poll() {
  if (!deadline)
    return std::nullopt;
  bool isAlive = receive(socket, received, MSG_DONTWAIT);
  bool hasReplied = received.size() >= 2 && received.ends_with('\0');
  if (isAlive && !hasReplied && Clock::now() < *deadline)
    return std::nullopt;

  deadline.reset();
  Verdict verdict = {Outcome::Timeout, std::exchange(received, {})};
  if (hasReplied) {
    size_t length = verdict.message.size() - 2;
    verdict.outcome = static_cast<Outcome>(verdict.message[length] - 'a');
    verdict.message.resize(length);
  }
  if (verdict.outcome == Outcome::Passed)
    return verdict;
  int status = stop();
  if (!isAlive) {
    verdict.outcome = Outcome::Crash;
    if (WIFSIGNALED(status))
      verdict.message += strsignal(WTERMSIG(status));
  }
  return verdict;
}

void Worker::waitForAny(llvm::ArrayRef<const Worker *> workers) {
  llvm::SmallVector<pollfd> sockets;
  for (const Worker *worker : workers)
    if (worker->isBusy())
      sockets.push_back({worker->socket, POLLIN, 0});
  if (!sockets.empty())
    ::poll(sockets.data(), sockets.size(), /*timeout=*/200);
}

Verdict Worker::run(const std::string &input) {
  start(input);
  while (true) {
    waitForAny(this);
    if (std::optional<Verdict> verdict = poll())
      return *verdict;
  }
}
