//===- Timings.h - A file with the time of every setting --------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_TIMINGS_H
#define TILE_TOOLS_TILE_BENCH_TIMINGS_H

#include "tile/Library/Request.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/raw_ostream.h"

namespace tile {

/// Appends lines of "microseconds<TAB>request parameters". Each is written at
/// once, so a run that is stopped keeps what it has measured.
class TimingLog {
public:
  /// A log that `resumes` knows the file's settings, and lists failures too.
  static Result<TimingLog> open(const std::string &path, bool resumes);

  /// True if an earlier run has dealt with this setting.
  bool had(const Request &request, const ParameterValues &setting) const;
  void add(const Request &request, const ParameterValues &setting,
           double microseconds);
  void addFailure(const Request &request, const ParameterValues &setting);
  /// Fails if a line was lost.
  const Status &getStatus() const { return status; }

private:
  void write(const llvm::Twine &line);

  std::string path;
  std::unique_ptr<llvm::raw_fd_ostream> file;
  bool resumes = false;
  llvm::StringSet<> earlier;
  Status status;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_TIMINGS_H
