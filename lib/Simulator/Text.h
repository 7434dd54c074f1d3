//===- Text.h - Building messages -------------------------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_TEXT_H
#define TILE_SIMULATOR_TEXT_H

#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace tile::sim {

struct Hex {
  uint64_t value;
};

inline void append(std::string &text, std::string_view part) { text += part; }
inline void append(std::string &text, std::integral auto number) {
  text += std::to_string(number);
}
inline void append(std::string &text, Hex number) {
  char digits[16];
  text += "0x";
  text.append(digits, std::to_chars(digits, digits + 16, number.value, 16).ptr);
}

template <typename... Parts>
[[gnu::cold, gnu::noinline]] std::string concat(const Parts &...parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

} // namespace tile::sim

#endif // TILE_SIMULATOR_TEXT_H
