//===- Timings.cpp - A file with the time of every setting ----------------===//

#include "Timings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace tile;
using llvm::StringRef;

static std::string getWords(const Request &request,
                            const ParameterValues &setting) {
  return request.str() + " " + formatParameters(setting);
}

Result<TimingLog> TimingLog::open(const std::string &path, bool resumes) {
  TimingLog log;
  log.path = path;
  log.resumes = resumes;
  std::error_code error;
  log.file = std::make_unique<llvm::raw_fd_ostream>(path, error,
                                                    llvm::sys::fs::OF_Append);
  if (error)
    return Error{"cannot write " + path + ": " + error.message()};
  if (!resumes)
    return log;
  if (!llvm::sys::fs::is_regular_file(path))
    return Error{"cannot resume from " + path + ": it is not a regular file"};
  auto contents = llvm::MemoryBuffer::getFile(path);
  if (!contents)
    return Error{"cannot read " + path + ": " + contents.getError().message()};
  for (StringRef line : llvm::split((*contents)->getBuffer(), '\n'))
    log.earlier.insert(line.split('\t').second);
  return log;
}

bool TimingLog::had(const Request &request,
                    const ParameterValues &setting) const {
  return earlier.contains(getWords(request, setting));
}

void TimingLog::write(const llvm::Twine &line) {
  *file << line << '\n';
  file->flush();
  if (file->has_error())
    status = Error{"cannot write " + path + ": " + file->error().message()};
  file->clear_error();
}

void TimingLog::add(const Request &request, const ParameterValues &setting,
                    double microseconds) {
  write(llvm::formatv("{0:f2}\t{1}", microseconds, getWords(request, setting)));
}

void TimingLog::addFailure(const Request &request,
                           const ParameterValues &setting) {
  if (resumes)
    write("# failed\t" + getWords(request, setting));
}
