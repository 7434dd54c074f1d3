//===- Assembler.cpp - Runs ptxas -----------------------------------------===//

#include "tile/Compiler/Compiler.h"
#include "tile/Target/Target.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using tile::Result;

static Result<std::string> findPtxas() {
  if (std::optional<std::string> chosen = sys::Process::GetEnv("TILE_PTXAS"))
    return *chosen;
  if (ErrorOr<std::string> path = sys::findProgramByName("ptxas"))
    return *path;
  std::string home =
      sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda");
  if (ErrorOr<std::string> path =
          sys::findProgramByName("ptxas", {home + "/bin"}))
    return *path;
  return tile::Error{"a cubin needs ptxas, which is neither on PATH nor in " +
                     home + "/bin; TILE_PTXAS can name it"};
}

namespace {

class ScratchFile {
public:
  std::error_code create(StringRef suffix, StringRef contents = {}) {
    int descriptor = 0;
    if (std::error_code error =
            sys::fs::createTemporaryFile("tile", suffix, descriptor, path))
      return error;
    remover.setFile(path);
    raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    stream << contents;
    stream.close();
    std::error_code error = stream.error();
    stream.clear_error();
    return error;
  }

  StringRef getPath() const { return path; }

  std::string read() const {
    ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path);
    return buffer ? (*buffer)->getBuffer().str() : std::string();
  }

private:
  SmallString<64> path;
  FileRemover remover;
};

} // namespace

Result<tile::Cubin> tile::assemble(std::string_view ptx,
                                   std::string_view arch) {
  Expected<const Target &> target = Target::lookup(arch);
  if (!target)
    return Error{toString(target.takeError())};
  Result<std::string> ptxas = findPtxas();
  if (!ptxas)
    return ptxas.error();

  ScratchFile input, output, log;
  for (std::error_code error :
       {input.create("ptx", ptx), output.create("cubin"), log.create("log")})
    if (error)
      return Error{"cannot write a temporary file: " + error.message()};

  // Only an exact chip takes PTX that names one.
  std::string chip = target->name.str() + "a";
  if (getPtxTarget(ptx) != chip)
    chip = target->chip;
  std::string problem;
  if (sys::ExecuteAndWait(*ptxas,
                          {*ptxas, "-v", "-lineinfo", "--gpu-name", chip,
                           input.getPath(), "-o", output.getPath()},
                          std::nullopt,
                          {StringRef(), log.getPath(), log.getPath()}, 0, 0,
                          &problem) != 0)
    return Error{*ptxas + " failed for " + chip + ": " + problem +
                 StringRef(log.read()).rtrim().str()};
  return Cubin{output.read(), log.read()};
}
