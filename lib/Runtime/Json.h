//===- Json.h - The part of JSON that launch plans use ----------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_JSON_H
#define TILE_LIB_RUNTIME_JSON_H

#include "tile/Runtime/Result.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace tile {

/// Numbers are 64-bit integers. An object keeps the order of its members.
struct Json {
  struct Member;
  using List = std::vector<Json>;
  using Object = std::vector<Member>;

  /// An error starts with "line:column: ".
  static Result<Json> parse(std::string_view text);
  std::string str() const;

  std::variant<std::monostate, bool, int64_t, std::string, List, Object> value;
};

struct Json::Member {
  std::string key;
  Json value;
};

} // namespace tile

#endif // TILE_LIB_RUNTIME_JSON_H
