//===- Print.cpp - Calls, of which only vprintf is known ------------------===//

#include "../Decoder.h"
#include "../Machine.h"

#include <cstdio>
#include <cstring>

using namespace tile::sim;

namespace {

/// One thread's view of the memory that a call reads. After a failed access
/// everything reads as zero.
struct Reader {
  template <typename T>
  T read(Space space, uint64_t address) {
    T value{};
    if (!warp.team.hasFailed())
      if (Place place = warp.locate(space, address, sizeof(T), sizeof(T), lane))
        std::memcpy(&value, place.data, sizeof(T));
    return value;
  }

  std::string readString(uint64_t address) {
    std::string text;
    while (char letter = read<char>(Space::Generic, address++))
      text += letter;
    return text;
  }

  /// Arguments are packed at their natural alignment.
  template <typename T>
  T takeArgument() {
    arguments = (arguments + (2 * sizeof(T)) - 1) / sizeof(T) * sizeof(T);
    return read<T>(Space::Generic, arguments - sizeof(T));
  }

  Warp &warp;
  unsigned lane;
  uint64_t arguments = 0;
};

} // namespace

template <typename T>
static std::string convert(const std::string &conversion, T value) {
  constexpr int most = 4096;
  std::string text(most, '\0');
  int length = std::snprintf(text.data(), most, conversion.c_str(), value);
  text.resize(std::clamp(length, 0, most - 1));
  return text;
}

/// Nothing if the format has a conversion that is not supported.
static std::optional<std::string> format(std::string_view rest,
                                         Reader &reader) {
  std::string text;
  for (size_t start = 0; (start = rest.find('%')) != std::string_view::npos;) {
    text += rest.substr(0, start);
    size_t flagsEnd = rest.find_first_not_of("+- #.0123456789", start + 1);
    size_t end = rest.find_first_not_of("hl", flagsEnd);
    if (end == std::string_view::npos)
      return std::nullopt;
    std::string flags(rest.substr(start, flagsEnd - start));
    char kind = rest[end];
    bool isInteger = std::strchr("diouxX", kind);
    if (kind == '%')
      text += kind;
    else if (std::strchr("aAeEfFgG", kind))
      text += convert(flags + kind, reader.takeArgument<double>());
    else if (isInteger && rest[flagsEnd] == 'l')
      text += convert(flags + "ll" + kind, reader.takeArgument<long long>());
    else if (isInteger || kind == 'c')
      text += convert(flags + kind, reader.takeArgument<int>());
    else if (kind == 's')
      text +=
          convert(flags + kind,
                  reader.readString(reader.takeArgument<uint64_t>()).c_str());
    else
      return std::nullopt;
    rest.remove_prefix(end + 1);
  }
  return text.append(rest);
}

/// The parser keeps a call's parameters in local memory.
static Action decodeCall(Decoder &d) {
  d.take("uni");
  if (d.nextIs(Operand::Vector))
    d.sources(1, u64Type);
  d.check(d.takeName() == "vprintf",
          "only vprintf can be called: inline all other calls");
  return [parameters = d.sources(2, u64Type)](Warp &warp, Mask lanes) {
    Launch &launch = warp.team.launch;
    for (unsigned lane : Lanes(lanes)) {
      Reader reader{warp, lane};
      auto getParameter = [&](size_t index) {
        return reader.read<uint64_t>(Space::Local,
                                     warp[parameters[index]][lane]);
      };
      reader.arguments = getParameter(1);
      std::optional<std::string> text =
          format(reader.readString(getParameter(0)), reader);
      if (warp.team.hasFailed())
        return;
      if (!text)
        return warp.fail(
            laneBit(lane),
            "vprintf's format has a conversion that is not supported");
      std::scoped_lock lock(launch.mutex);
      if (launch.options.onPrint)
        launch.options.onPrint(*text);
    }
  };
}

void tile::sim::addCallInstructions(InstructionTable &table) {
  table["call"] = decodeCall;
}
