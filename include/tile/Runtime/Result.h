//===- Result.h - Failure without exceptions or LLVM ------------*- C++ -*-===//

#ifndef TILE_RUNTIME_RESULT_H
#define TILE_RUNTIME_RESULT_H

#include <cassert>
#include <string>
#include <utility>
#include <variant>

namespace tile {

/// A failure, with a message for the user that names its cause.
struct Error {
  std::string message;
};

/// A value or an `Error`. Converts to true when it holds the value.
template <typename T>
class [[nodiscard]] Result {
public:
  Result() = default;
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }

  T &operator*() { return *operator->(); }
  const T &operator*() const { return *operator->(); }
  T *operator->() {
    assert(*this && "value of a failed result");
    return std::get_if<0>(&state);
  }
  const T *operator->() const {
    assert(*this && "value of a failed result");
    return std::get_if<0>(&state);
  }

  const Error &error() const {
    assert(!*this && "error of a successful result");
    return *std::get_if<1>(&state);
  }

private:
  std::variant<T, Error> state;
};

/// Success (`return {};`) or an `Error`.
using Status = Result<std::monostate>;

} // namespace tile

#endif // TILE_RUNTIME_RESULT_H
