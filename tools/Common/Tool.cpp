//===- Tool.cpp - What the command-line tools share -----------------------===//

#include "Common/Tool.h"

#include "tile/Language/Language.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <csignal>
#include <filesystem>
#include <unistd.h>

using namespace llvm;
using tile::Result;
using tile::Status;

static std::string toolName = "tile";

void tile::initializeTool(const char *path) {
  toolName = sys::path::filename(path);
  // A closed pipe or a full quota then makes a write fail, which is reported.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  install_fatal_error_handler([](void *, const char *reason, bool) {
    errs() << toolName << ": internal error: " << reason << "\n";
    std::_Exit(1);
  });
}

bool tile::parseCommandLine(int argc, char **argv, cl::OptionCategory &category,
                            StringRef overview) {
  initializeTool(argv[0]);
  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter(
      [](raw_ostream &stream) { stream << toolName << " " TILE_VERSION "\n"; });
  return cl::ParseCommandLineOptions(argc, argv, overview, &errs());
}

/// Takes the stream's error, which it would otherwise treat as fatal.
static Status checkStream(raw_fd_ostream &stream, StringRef name) {
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  if (error)
    return tile::Error{"cannot write " + name.str() + ": " + error.message()};
  return {};
}

int tile::finish(const Status &status) {
  Status written = checkStream(outs(), "standard output");
  if (status && written)
    return 0;
  StringRef message = (status ? written : status).error().message;
  if (!message.contains("error: "))
    errs() << toolName << ": error: ";
  errs() << message.rtrim('\n') << "\n";
  return 1;
}

void tile::printRemarks(const Compilation &compilation) {
  if (!compilation.warnings.empty())
    errs() << compilation.warnings << "\n";
  errs() << compilation.explanation;
}

Result<std::string> tile::readFile(StringRef path) {
  constexpr size_t maxMebibytes = 128, chunkBytes = 1 << 16;
  auto refuse = [&](const Twine &cause) {
    return Error{("cannot read " + path + ": " + cause).str()};
  };
  Expected<sys::fs::file_t> file = path == "-"
                                       ? sys::fs::getStdinHandle()
                                       : sys::fs::openNativeFileForRead(path);
  if (!file)
    return refuse(toString(file.takeError()));
  scope_exit close([&] {
    if (path != "-")
      std::ignore = sys::fs::closeFile(*file);
  });

  // A pipe has no size to ask for, and may never end.
  std::string contents;
  std::vector<char> chunk(chunkBytes);
  while (contents.size() <= maxMebibytes << 20) {
    Expected<size_t> count = sys::fs::readNativeFile(*file, chunk);
    if (!count)
      return refuse(toString(count.takeError()));
    if (*count == 0)
      return contents;
    contents.append(chunk.data(), *count);
  }
  return refuse("it is larger than the limit of " + Twine(maxMebibytes) +
                " MiB");
}

Result<tile::Source> tile::readSource(StringRef path,
                                      ArrayRef<std::string> definitions) {
  Source source{.name = path == "-" ? "<stdin>" : path.str()};
  for (StringRef definition : definitions)
    if (Status status = parseParameterDefinition(definition, source.parameters);
        !status)
      return status.error();
  Result<std::string> contents = readFile(path);
  if (!contents)
    return contents.error();
  source.contents = std::move(*contents);
  return source;
}

/// The one spelling of a path, with links followed. The file need not exist.
static std::string resolvePath(const std::string &spelling) {
  namespace fs = std::filesystem;
  constexpr int maxLinks = 40;
  std::error_code error;
  fs::path path = fs::absolute(spelling, error);
  for (int links = 0; links < maxLinks && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  fs::path folder = fs::canonical(path.parent_path(), error);
  return error ? path : folder / path.filename();
}

/// Equal for all names of one file. Nothing for a pipe or a device, which
/// writing does not replace. `descriptor` is what "-" stands for.
static std::optional<std::string> identifyFile(const std::string &path,
                                               int descriptor) {
  if (path.empty())
    return std::nullopt;
  sys::fs::file_status status;
  if (path == "-" ? sys::fs::status(descriptor, status)
                  : sys::fs::status(path, status))
    return path == "-" ? std::nullopt : std::optional(resolvePath(path));
  if (!sys::fs::is_regular_file(status))
    return std::nullopt;
  sys::fs::UniqueID id = status.getUniqueID();
  return std::to_string(id.getDevice()) + ":" + std::to_string(id.getFile());
}

std::vector<tile::PathOption> tile::listImports(const Source &source) {
  std::vector<PathOption> inputs;
  for (const auto &file : language::readImports(source.contents, source.name))
    inputs.push_back({"an import", file.path});
  return inputs;
}

Status tile::checkDistinctFiles(ArrayRef<PathOption> inputs,
                                ArrayRef<PathOption> outputs) {
  StringMap<const PathOption *> users;
  for (const PathOption &input : inputs)
    if (std::optional<std::string> id = identifyFile(input.path, STDIN_FILENO))
      users.try_emplace(*id, &input);
  for (const PathOption &output : outputs) {
    std::optional<std::string> id = identifyFile(output.path, STDOUT_FILENO);
    if (!id)
      continue;
    const PathOption *first = users.try_emplace(*id, &output).first->second;
    // Outputs follow each other on standard output.
    bool followsOn = first->path == "-" && output.path == "-" &&
                     none_of(inputs, [&](const PathOption &input) {
                       return &input == first;
                     });
    if (first != &output && !followsOn)
      return Error{output.role + " and " + first->role +
                   " name the same file, " +
                   (output.path == "-" ? first : &output)->path +
                   ", which would be overwritten"};
  }
  return {};
}

static tile::Error refuse(const tile::OutputFile &file, std::error_code error) {
  return {"cannot write " + file.path + ": " + error.message()};
}

static Status writeInPlace(const tile::OutputFile &file) {
  if (file.path == "-") {
    outs() << file.contents;
    return checkStream(outs(), "standard output");
  }
  std::error_code error;
  raw_fd_ostream stream(file.path, error);
  if (error)
    return refuse(file, error);
  stream << file.contents;
  return checkStream(stream, file.path);
}

namespace {

struct Draft {
  const tile::OutputFile *file;
  /// With links followed, so that they survive.
  SmallString<128> destination;
  SmallString<128> path;
};

} // namespace

static Status writeDraft(Draft &draft) {
  const tile::OutputFile &file = *draft.file;
  draft.destination = resolvePath(file.path);
  ErrorOr<sys::fs::perms> old = sys::fs::getPermissions(draft.destination);
  int descriptor = 0;
  SmallString<128> path;
  if (std::error_code error = sys::fs::createUniqueFile(
          draft.destination + ".%%%%%%.tmp", descriptor, path, sys::fs::OF_None,
          old ? *old : sys::fs::all_read | sys::fs::all_write))
    return refuse(file, error);
  draft.path = path;
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << file.contents;
  stream.close();
  return checkStream(stream, file.path);
}

Status tile::writeFiles(ArrayRef<OutputFile> files) {
  std::vector<Draft> drafts;
  scope_exit removeDrafts([&] {
    for (const Draft &draft : drafts)
      std::ignore = sys::fs::remove(draft.path);
  });
  for (const OutputFile &file : files) {
    // A pipe or a device cannot be replaced.
    bool isStream = file.path == "-" || (sys::fs::exists(file.path) &&
                                         !sys::fs::is_regular_file(file.path));
    if (Status status = isStream ? writeInPlace(file)
                                 : writeDraft(drafts.emplace_back(&file));
        !status)
      return status;
  }
  for (const Draft &draft : drafts)
    if (std::error_code error = sys::fs::rename(draft.path, draft.destination))
      return refuse(*draft.file, error);
  return {};
}

Result<std::string> tile::resolveArch(StringRef arch) {
  if (!arch.empty()) {
    if (Expected<const Target &> target = Target::lookup(arch); !target)
      return Error{toString(target.takeError())};
    return arch.str();
  }
  std::optional<Target::Choice> choice;
  if (Result<int> capability = CudaDevice::queryCapability())
    choice = Target::choose(*capability, CudaDevice::queryDriverVersion());
  if (!choice)
    return Target::kDefaultName.str();
  if (!choice->warning.empty())
    errs() << toolName << ": warning: " << choice->warning << "\n";
  return choice->arch.str();
}
