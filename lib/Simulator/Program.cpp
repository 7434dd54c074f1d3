//===- Program.cpp - PTX, decoded for execution ---------------------------===//

#include "Program.h"
#include "Text.h"

using namespace tile::sim;

uint32_t PtxTarget::getSharedLimit() const {
  if (number < 75)
    return 96 * 1024;
  if (number < 80)
    return 64 * 1024;
  if (number == 80 || number == 87)
    return 163 * 1024;
  return number >= 90 && number < 120 ? 227 * 1024 : 99 * 1024;
}

std::string PtxModule::describe(const InstructionInfo &info) const {
  std::string text = concat("'", info.opcode, "' at ", name, ":", info.line);
  bool opened = false;
  for (unsigned at = info.location; at; at = locations[at].inlinedAt) {
    const SourceLocation &location = locations[at];
    auto file = files.find(location.file);
    if (file == files.end() || location.line == 0)
      continue;
    text += concat(opened ? ", from " : " (", file->second, ":", location.line,
                   ":", location.column);
    opened = true;
  }
  return opened ? text + ")" : text;
}
