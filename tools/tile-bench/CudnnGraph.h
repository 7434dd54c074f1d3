//===- CudnnGraph.h - Requests as cuDNN's graphs of operations --*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_CUDNNGRAPH_H
#define TILE_TOOLS_TILE_BENCH_CUDNNGRAPH_H

#include "CudnnApi.h"
#include "tile/Library/Request.h"

namespace tile::cudnn {

/// An attribute with its values, which it does not own.
struct Setting {
  template <typename T>
  Setting(Attribute attribute, const T &value)
      : attribute(attribute), typeCode(kTypeCode<T>), count(1),
        values(static_cast<const void *>(&value)) {
    static_assert(kTypeCode<T> >= 0);
  }
  template <typename T>
  Setting(Attribute attribute, const std::vector<T> &list)
      : attribute(attribute), typeCode(kTypeCode<T>), count(list.size()),
        values(static_cast<const void *>(list.data())) {
    static_assert(kTypeCode<T> >= 0);
  }

  Attribute attribute;
  int typeCode;
  int64_t count;
  const void *values;
};

/// A context of cuDNN, and the descriptors that were made for it.
class Session {
public:
  static Result<std::unique_ptr<Session>> open(const Api &api);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  /// A finished descriptor. It is null if cuDNN refuses it, or if a setting is
  /// a null descriptor, so only the last of a chain needs a test.
  Descriptor *make(Kind kind, llvm::ArrayRef<Setting> settings);

  /// Up to `capacity` values of an attribute.
  template <typename T>
  std::vector<T> get(Descriptor *from, Attribute attribute, size_t capacity) {
    return read(from, attribute, std::vector<T>(capacity));
  }
  /// The same, for descriptors of that kind.
  std::vector<Descriptor *> get(Descriptor *from, Attribute attribute,
                                Kind kind, size_t capacity);

  Status execute(Descriptor *plan, Descriptor *pack);
  Context *getContext() const { return context; }

private:
  explicit Session(const Api &api) : api(api) {}
  Descriptor *create(Kind kind);
  Status check(Code code, llvm::StringRef action) const;

  template <typename T>
  std::vector<T> read(Descriptor *from, Attribute attribute,
                      std::vector<T> values) {
    int64_t count = 0;
    if (!from || api.backendGetAttribute(
                     from, attribute, kTypeCode<T>, values.size(), &count,
                     static_cast<void *>(values.data())) != Code::Success)
      count = 0;
    values.resize(std::min<size_t>(count, values.size()));
    return values;
  }

  const Api &api;
  Context *context = nullptr;
  std::vector<Descriptor *> descriptors;
};

/// One way to tell cuDNN a request. The tensor with the id `i` + 1 is the
/// request's operand `i`.
struct Graph {
  /// A number that cuDNN reads from the host: the bits of an f32 or an i32.
  struct Constant {
    int64_t id;
    uint32_t bits;
  };

  Descriptor *descriptor = nullptr;
  std::vector<Constant> constants;
};

/// The graphs of a conv or attention request that cuDNN accepts.
std::vector<Graph> buildGraphs(Session &session, const Request &request);

} // namespace tile::cudnn

#endif // TILE_TOOLS_TILE_BENCH_CUDNNGRAPH_H
