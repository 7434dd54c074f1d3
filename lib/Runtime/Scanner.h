//===- Scanner.h - Takes tokens from the front of a text --------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_SCANNER_H
#define TILE_LIB_RUNTIME_SCANNER_H

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tile {

/// The `consume` functions skip white space first, and `take` does not.
class Scanner {
public:
  explicit Scanner(std::string_view text) : rest(text) {}

  std::string_view getRest() const { return rest; }

  /// Takes `count` characters, or all that are left.
  std::string_view take(size_t count) {
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  }

  void skipSpace() { take(rest.find_first_not_of(" \t\r\n")); }

  bool consume(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    take(token.size());
    return true;
  }

  std::optional<int64_t> consumeInteger() {
    skipSpace();
    int64_t value = 0;
    auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc())
      return std::nullopt;
    take(end - rest.data());
    return value;
  }

private:
  std::string_view rest;
};

} // namespace tile

#endif // TILE_LIB_RUNTIME_SCANNER_H
