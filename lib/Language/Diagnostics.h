//===- Diagnostics.h - Errors at places in .tile files ----------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_DIAGNOSTICS_H
#define TILE_LIB_LANGUAGE_DIAGNOSTICS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallSet.h"
#include "llvm/Support/SourceMgr.h"

#include <string>
#include <vector>

namespace tile::language {

/// Where a part of a file's text starts.
inline llvm::SMLoc getPlace(llvm::StringRef text) {
  return llvm::SMLoc::getFromPointer(text.begin());
}

/// "; did you mean 'x'?", or nothing if no candidate is close to `name`.
std::string suggest(llvm::StringRef name,
                    llvm::ArrayRef<llvm::StringRef> candidates);

/// Owns the text of a program's files, and collects their errors.
class Diagnostics {
public:
  struct Message {
    llvm::SMLoc place;
    std::string text;
  };

  /// A place gets one error, however often it is unrolled or inlined. An error
  /// without a place is about the main file as a whole.
  void report(llvm::SMLoc place, const llvm::Twine &text,
              llvm::ArrayRef<Message> notes = {});

  /// The same for a slip that leaves the tree whole, so that checking goes on.
  void reportSlip(llvm::SMLoc place, const llvm::Twine &text);

  bool hasErrors() const { return !errors.empty(); }
  bool hasOnlySlips() const;
  void clear() { errors.clear(); }
  /// No further error would be kept.
  bool isFull() const;

  /// In the order of the text, each error followed by its notes.
  std::vector<llvm::SMDiagnostic> getAll() const;
  /// The same as text, with the source lines.
  std::string str() const;

  llvm::SourceMgr sources;
  /// The buffers of the standard library, whose lines users do not see.
  llvm::SmallSet<unsigned, 4> standardBuffers;

private:
  struct Entry {
    Message message;
    std::vector<Message> notes;
    bool isSlip = false;
  };
  std::vector<Entry> errors;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_DIAGNOSTICS_H
