//===- Diagnostics.cpp - Errors at places in .tile files ------------------===//

#include "Diagnostics.h"

#include "tile/Language/Limits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <map>

using namespace llvm;
using namespace tile::language;

std::string tile::language::suggest(StringRef name,
                                    ArrayRef<StringRef> candidates) {
  constexpr size_t longest = 100;
  if (name.size() > longest)
    return {};
  // Every letter is one edit from every other.
  unsigned least = name.size() < 2 ? 1 : name.size() / 3 + 2;
  StringRef nearest;
  for (StringRef candidate : candidates) {
    if (candidate.size() > longest)
      continue;
    unsigned distance = name.edit_distance_insensitive(candidate);
    if (std::ranges::is_permutation(name, candidate))
      distance = std::min(distance, 1U);
    if (distance < least)
      std::tie(nearest, least) = std::pair(candidate, distance);
  }
  return nearest.empty() ? "" : "; did you mean '" + nearest.str() + "'?";
}

bool Diagnostics::isFull() const { return errors.size() >= kMaxErrors; }

void Diagnostics::report(SMLoc place, const Twine &text,
                         ArrayRef<Message> notes) {
  auto isSame = [&](const Entry &entry) {
    return place.isValid() && entry.message.place == place;
  };
  if (!isFull() && none_of(errors, isSame))
    errors.push_back({{place, text.str()}, notes.vec()});
}

void Diagnostics::reportSlip(SMLoc place, const Twine &text) {
  if (!isFull())
    errors.push_back({{place, text.str()}, {}, /*isSlip=*/true});
}

bool Diagnostics::hasOnlySlips() const {
  return all_of(errors, [](const Entry &entry) { return entry.isSlip; });
}

std::vector<SMDiagnostic> Diagnostics::getAll() const {
  auto getOrder = [&](const Entry &entry) {
    SMLoc place = entry.message.place;
    return std::pair(sources.FindBufferContainingLoc(place),
                     place.getPointer());
  };
  std::multimap<std::pair<unsigned, const char *>, Entry> sorted;
  for (const Entry &entry : errors)
    sorted.emplace(getOrder(entry), entry);

  std::vector<SMDiagnostic> all;
  auto add = [&](const Message &message, SourceMgr::DiagKind kind) {
    if (message.place.isValid())
      all.push_back(sources.GetMessage(message.place, kind, message.text));
    else
      all.emplace_back(sources.getMemoryBuffer(sources.getMainFileID())
                           ->getBufferIdentifier(),
                       kind, message.text);
  };
  for (const Entry &entry : make_second_range(sorted)) {
    add(entry.message, SourceMgr::DK_Error);
    for (const Message &note : entry.notes)
      add(note, SourceMgr::DK_Note);
  }
  return all;
}

std::string Diagnostics::str() const {
  // Nobody reads a longer line, and a generated file may be all one.
  constexpr size_t longestLine = 1000;
  std::string text;
  raw_string_ostream stream(text);
  for (const SMDiagnostic &diagnostic : getAll()) {
    if (diagnostic.getLineContents().size() <= longestLine) {
      diagnostic.print(nullptr, stream, /*ShowColors=*/false);
      continue;
    }
    stream << diagnostic.getFilename() << ':' << diagnostic.getLineNo() << ':'
           << diagnostic.getColumnNo() + 1
           << (diagnostic.getKind() == SourceMgr::DK_Note ? ": note: "
                                                          : ": error: ")
           << diagnostic.getMessage() << '\n';
  }
  if (isFull())
    stream << "note: stopping after " << kMaxErrors << " errors\n";
  return StringRef(text).rtrim('\n').str();
}
