//===- Imports.cpp - Reads a file and all that it imports -----------------===//

#include "Imports.h"

#include "Parser.h"
#include "tile/Language/Limits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace tile::language;

static constexpr std::pair<StringLiteral, StringLiteral> kStandardModules[] = {
    {
        "activations",
#include "std/activations.tile.inc"
    },
    {
        "random",
#include "std/random.tile.inc"
    },
    {
        "softmax",
#include "std/softmax.tile.inc"
    },
    {
        "topk",
#include "std/topk.tile.inc"
    }};

StringRef tile::language::findStandardModule(StringRef name) {
  for (const auto &[module, text] : kStandardModules)
    if (text.contains(("fn " + name + "(").str()))
      return module;
  return {};
}

namespace {

class Loader {
public:
  explicit Loader(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  /// `identity` is the same for all paths of one file.
  const File *load(StringRef text, StringRef path, StringRef identity,
                   bool isStandard = false);

  Files files;

private:
  const File *importStandard(StringRef name);
  const File *importPath(StringRef spelling, const File &importer);
  /// Loads a file unless that has been done.
  const File *import(StringRef spelling, StringRef identity,
                     function_ref<const File *()> load);

  Diagnostics &diagnostics;
  /// Null while a file's own imports are being loaded.
  StringMap<const File *> loaded;
  SmallVector<StringRef> chain;
};

} // namespace

static std::string identify(StringRef path) {
  SmallString<128> real;
  return (sys::fs::real_path(path, real) ? path : real.str()).str();
}

const File *Loader::load(StringRef text, StringRef path, StringRef identity,
                         bool isStandard) {
  text.consume_front("\xEF\xBB\xBF");
  unsigned buffer = diagnostics.sources.AddNewSourceBuffer(
      MemoryBuffer::getMemBufferCopy(text, path), SMLoc());
  if (isStandard)
    diagnostics.standardBuffers.insert(buffer);
  auto file = std::make_unique<File>(
      path.str(), diagnostics.sources.getMemoryBuffer(buffer)->getBuffer(),
      isStandard);
  if (text.size() > tile::kMaxSourceBytes)
    diagnostics.report({}, "the program is larger than the limit of " +
                               Twine(tile::kMaxSourceMebibytes) + " MiB");
  else
    parse(*file, diagnostics);

  loaded[identity] = nullptr;
  chain.push_back(file->path);
  for (const Stmt *item : file->items) {
    if (item->kind != Stmt::Import)
      continue;
    const Expr &what = *item->values[0];
    if (const File *imported = what.kind == Expr::Name
                                   ? importStandard(what.token)
                                   : importPath(what.token, *file))
      file->imports.insert(imported);
  }
  chain.pop_back();
  return loaded[identity] = files.emplace_back(std::move(file)).get();
}

const File *Loader::import(StringRef spelling, StringRef identity,
                           function_ref<const File *()> load) {
  auto found = loaded.find(identity);
  if (found == loaded.end() && loaded.size() <= tile::kMaxImports)
    return load();
  if (found == loaded.end()) {
    diagnostics.report(getPlace(spelling),
                       "the program imports more files than the limit of " +
                           Twine(tile::kMaxImports));
    return nullptr;
  }
  if (!found->second)
    diagnostics.report(getPlace(spelling),
                       "this import is circular: " + join(chain, " imports ") +
                           " imports " + spelling +
                           "; move what they share to another file");
  return found->second;
}

const File *Loader::importStandard(StringRef name) {
  for (const auto &module : kStandardModules)
    if (module.first == name) {
      std::string path = ("<" + name + ">").str();
      return import(name, path, [&] {
        return load(module.second, path, path, /*isStandard=*/true);
      });
    }
  auto names = to_vector_of<StringRef>(make_first_range(kStandardModules));
  std::string advice = suggest(name, names);
  if (advice.empty())
    advice = "; there are " + join(names, ", ") +
             ", and a file's path stands in quotes";
  diagnostics.report(getPlace(name),
                     "no standard module is named '" + name + "'" + advice);
  return nullptr;
}

/// The likely spelling of a path that names no file.
static std::string suggestFile(StringRef path) {
  StringRef folder = sys::path::parent_path(path);
  SmallVector<std::string> names;
  std::error_code error;
  for (sys::fs::directory_iterator entry(folder.empty() ? "." : folder, error);
       !error && entry != sys::fs::directory_iterator(); entry.increment(error))
    if (sys::path::extension(entry->path()) == ".tile")
      names.emplace_back(sys::path::filename(entry->path()));
  sort(names);
  std::string name = sys::path::stem(path).str() + ".tile";
  return suggest(name, to_vector_of<StringRef>(names));
}

const File *Loader::importPath(StringRef spelling, const File &importer) {
  SmallString<128> path;
  if (sys::path::is_relative(spelling))
    path = sys::path::parent_path(importer.path);
  sys::path::append(path, spelling);
  auto refuse = [&](const Twine &cause) {
    diagnostics.report(getPlace(spelling),
                       "cannot import '" + path + "': " + cause);
    return nullptr;
  };
  std::string identity = identify(path);
  return import(spelling, identity, [&]() -> const File * {
    sys::fs::file_status status;
    if (std::error_code error = sys::fs::status(path, status))
      return refuse(error.message() + suggestFile(path));
    // A pipe or a device may never end.
    if (!sys::fs::is_regular_file(status))
      return refuse("it is not a regular file");
    if (status.getSize() > tile::kMaxSourceBytes)
      return refuse("it is larger than the limit of " +
                    Twine(tile::kMaxSourceMebibytes) + " MiB");
    auto contents = MemoryBuffer::getFile(path);
    if (!contents)
      return refuse(contents.getError().message());
    return load((*contents)->getBuffer(), path, identity);
  });
}

Files tile::language::loadFiles(StringRef text, StringRef name,
                                Diagnostics &diagnostics) {
  Loader loader(diagnostics);
  loader.load(text, name, identify(name));
  return std::move(loader.files);
}
