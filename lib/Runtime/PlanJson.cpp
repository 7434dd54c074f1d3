//===- PlanJson.cpp - The JSON form of launch plans -----------------------===//
//
// One `describe` function for each structure serves reading and writing alike.
//
//===----------------------------------------------------------------------===//

#include "Json.h"
#include "tile/Runtime/Plan.h"

#include <algorithm>
#include <utility>

using namespace tile;
using namespace tile::plan;

static constexpr std::string_view kFormat = "tile-plan";

/// In the order of `Step::action`'s alternatives.
static constexpr auto kStepNames = std::to_array<std::string_view>(
    {"compute", "check", "allocate", "release", "tensor_map", "launch", "if",
     "loop", "multiprocessors", "share"});

static auto getNames(Fact::Subject) {
  return std::to_array<std::string_view>(
      {"value", "address", "size", "stride"});
}
static auto getNames(Fact::Relation) {
  return std::to_array<std::string_view>({"multiple_of", "equals", "at_most"});
}
static auto getNames(SharingScope) {
  return std::to_array<std::string_view>(
      {"none", "few_tiles", "last_wave", "stream"});
}
template <typename Enum>
static auto getNamesUpTo(Enum last) {
  std::vector<std::string_view> names;
  for (int index = 0; index <= static_cast<int>(last); ++index)
    names.push_back(getName(static_cast<Enum>(index)));
  return names;
}
static auto getNames(ElementType) { return getNamesUpTo(ElementType::I4); }
static auto getNames(Operator) { return getNamesUpTo(Operator::Bitcast); }

/// Makes a variant hold its alternative number `index`.
template <size_t Candidate = 0, typename Variant>
static void select(Variant &variant, size_t index) {
  if constexpr (Candidate < std::variant_size_v<Variant>) {
    if (index != Candidate)
      select<Candidate + 1>(variant, index);
    else if (index != variant.index())
      variant.template emplace<Candidate>();
  }
}

namespace {

/// Sizes or strides, in which null stands for `kDynamic`.
struct Extents {
  std::vector<int64_t> &values;
};

/// An index into a list of names.
struct Choice {
  size_t &index;
  std::span<const std::string_view> names;
};

void describe(auto &io, ArgumentType &type) {
  io.field("type", type.element);
  io.field("buffer", type.isBuffer);
  if (!type.isBuffer)
    return;
  io.field("sizes", Extents{type.sizes});
  io.field("strides", Extents{type.strides});
  io.field("row_major", type.isRowMajor);
  io.field("written", type.isWritten);
  io.field("may_alias", type.mayAlias);
}

void describe(auto &io, Fact &fact) {
  io.field("argument", fact.argument);
  io.field("subject", fact.subject);
  if (fact.subject >= Fact::Subject::Size)
    io.field("axis", fact.axis);
  io.field("relation", fact.relation);
  io.field("operand", fact.operand);
}

void describe(auto &io, Compute &step) {
  io.field("op", step.op);
  io.field("type", step.type);
  if (step.op >= Operator::Convert)
    io.field("to", step.to);
  io.field("result", step.result);
  io.field("operands", std::span(step.operands).first(getNumOperands(step.op)));
}

void describe(auto &io, Check &step) {
  io.field("condition", step.condition);
  io.field("message", step.message);
  io.field("values", step.values);
}

void describe(auto &io, Allocate &step) {
  io.field("result", step.result);
  io.field("element_bytes", step.elementBytes);
  io.field("sizes", step.sizes);
}

void describe(auto &io, Release &step) { io.field("address", step.address); }

void describe(auto &io, Im2colWindow<Slot> &window) {
  io.field("lower", window.lower);
  io.field("upper", window.upper);
  io.field("channels_per_pixel", window.channelsPerPixel);
  io.field("pixels_per_column", window.pixelsPerColumn);
}

void describe(auto &io, EncodeMap &step) {
  io.field("result", step.result);
  io.field("address", step.address);
  io.field("element_bytes", step.elementBytes);
  io.field("sizes", step.sizes);
  io.field("strides", step.strides);
  io.field("box", step.box);
  io.field("swizzle_bytes", step.swizzleBytes);
  io.optionalField("wide_atoms", step.hasWideAtoms, /*since=*/2);
  io.field("written", step.isWritten);
  io.optionalField("traversal_strides", step.traversalStrides, /*since=*/2);
  io.optionalField("im2col", step.im2col, /*since=*/2);
  io.optionalField("sum_type", step.sumType, /*since=*/3);
}

void describe(auto &io, KernelParameter &parameter) {
  io.field("source", parameter.source);
  io.field("bytes", parameter.bytes);
}

void describe(auto &io, Launch &step) {
  io.field("kernel", step.kernel);
  io.field("blocks", step.blocks);
  io.field("threads", step.block.threads);
  io.field("shared_bytes", step.block.sharedBytes);
  io.field("cluster_size", step.block.clusterSize);
  io.field("persistent", step.isPersistent);
  io.field("starts_early", step.startsEarly);
  io.field("parameters", step.parameters);
}

void describe(auto &io, If &step) {
  io.field("condition", step.condition);
  io.field("then", step.then);
  io.field("else", step.otherwise);
}

void describe(auto &io, Loop &step) {
  io.field("test", step.test);
  io.field("condition", step.condition);
  io.field("body", step.body);
  io.field("carries_buffers", step.carriesBuffers);
}

void describe(auto &io, CountMultiprocessors &step) {
  io.needVersion(4);
  io.field("result", step.result);
}

void describe(auto &io, Share &step) {
  io.needVersion(4);
  io.field("tiles", step.tiles);
  io.field("trips", step.trips);
  io.field("resident_blocks", step.residentBlocks);
  io.field("costs", std::span<Slot>(step.costs));
  io.field("scope", step.scope);
  io.field("shared_tiles", step.sharedTiles);
  io.field("ranges", step.ranges);
  io.field("time", step.time);
}

void describe(auto &io, Step &step) {
  size_t kind = step.action.index();
  io.field("step", Choice{kind, kStepNames});
  select(step.action, kind);
  std::visit([&](auto &action) { describe(io, action); }, step.action);
  io.optionalField("location", step.location);
}

void describe(auto &io, Constant &constant) {
  io.field("slot", constant.slot);
  io.field("value", constant.value);
}

void describe(auto &io, Estimate &estimate) {
  io.field("tiling", estimate.tiling);
  io.field("constants", estimate.constants);
  io.field("slots", estimate.numSlots);
  io.field("steps", estimate.steps);
  io.field("microseconds", estimate.microseconds);
}

void describe(auto &io, Variant &variant) {
  io.field("name", variant.name);
  io.field("facts", variant.facts);
  io.field("constants", variant.constants);
  io.field("slots", variant.numSlots);
  io.field("tensor_maps", variant.numTensorMaps);
  io.field("steps", variant.steps);
  io.optionalField("estimate", variant.estimate, /*since=*/4);
}

void describe(auto &io, Entry &entry) {
  io.field("name", entry.name);
  io.optionalField("location", entry.location);
  io.field("arguments", entry.arguments);
  io.field("variants", entry.variants);
}

void describe(auto &io, Plan &plan) {
  io.field("arch", plan.arch);
  io.field("entries", plan.entries);
  io.field("ptx", plan.ptx);
}

template <typename T>
concept Sequence = std::ranges::range<T> && !std::same_as<T, std::string>;

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

struct Writer {
  void field(std::string_view key, auto &&value) {
    object.push_back({std::string(key), write(value)});
  }
  /// Left out if it is empty. Otherwise readers older than the version `since`,
  /// which would ignore it, must refuse the plan.
  template <typename T>
  void optionalField(std::string_view key, T &value, int64_t since = 1) {
    if constexpr (Optional<T>) {
      if (!value)
        return;
      field(key, *value);
    } else {
      if (value == T())
        return;
      field(key, value);
    }
    needVersion(since);
  }
  void needVersion(int64_t since) { version = std::max(version, since); }

  template <typename T>
  Json write(T &value) {
    if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
      return {value};
    } else if constexpr (std::integral<T>) {
      return {static_cast<int64_t>(value)};
    } else if constexpr (std::is_enum_v<T>) {
      return {std::string(getNames(value)[static_cast<size_t>(value)])};
    } else if constexpr (std::same_as<T, Choice>) {
      return {std::string(value.names[value.index])};
    } else if constexpr (std::same_as<T, Extents>) {
      Json::List list;
      for (int64_t extent : value.values)
        list.push_back(extent == kDynamic ? Json() : Json{extent});
      return {std::move(list)};
    } else if constexpr (Sequence<T>) {
      Json::List list;
      for (auto &item : value)
        list.push_back(write(item));
      return {std::move(list)};
    } else {
      Writer writer{version};
      describe(writer, value);
      return {std::move(writer.object)};
    }
  }

  /// The oldest that holds all that has been written.
  int64_t &version;
  Json::Object object = {};
};

/// Reads one value. After the first problem, it leaves values as they are.
struct Reader {
  void needVersion(int64_t) const {}
  const Json *find(std::string_view key) const {
    const auto *object = get<Json::Object>("an object");
    if (!object)
      return nullptr;
    auto member = std::ranges::find(*object, key, &Json::Member::key);
    return member == object->end() ? nullptr : &member->value;
  }
  void field(std::string_view key, auto &&value) const {
    if (const Json *member = find(key))
      Reader{*member, path + "." + std::string(key), problem}.read(value);
    else
      fail("lacks \"" + std::string(key) + "\"");
  }
  template <typename T>
  void optionalField(std::string_view key, T &value, int64_t = 1) const {
    if (!find(key))
      return;
    if constexpr (Optional<T>)
      field(key, value.emplace());
    else
      field(key, value);
  }

  template <typename T>
  void read(T &value) const {
    if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
      if (const T *found =
              get<T>(std::same_as<T, bool> ? "true or false" : "a string"))
        value = *found;
    } else if constexpr (std::integral<T>) {
      const auto *found = get<int64_t>("an integer");
      if (found && std::in_range<T>(*found))
        value = *found;
      else
        fail("is out of range");
    } else if constexpr (std::is_enum_v<T>) {
      size_t index = 0;
      auto names = getNames(value);
      readChoice({index, names});
      value = static_cast<T>(index);
    } else if constexpr (std::same_as<T, Choice>) {
      readChoice(value);
    } else if constexpr (std::same_as<T, Extents>) {
      readList(value.values, [](const Reader &reader, int64_t &extent) {
        extent = kDynamic;
        if (!std::holds_alternative<std::monostate>(reader.json.value))
          reader.read(extent);
      });
    } else if constexpr (Sequence<T>) {
      readList(value,
               [](const Reader &reader, auto &item) { reader.read(item); });
    } else {
      describe(*this, value);
    }
  }

  void readChoice(Choice choice) const {
    std::string name;
    read(name);
    auto found = std::ranges::find(choice.names, name);
    if (found == choice.names.end())
      fail("has the unknown value \"" + name + "\"");
    else
      choice.index = found - choice.names.begin();
  }

  void readList(auto &items, auto readItem) const {
    const auto *list = get<Json::List>("a list");
    if (!list)
      return;
    if constexpr (requires { items.resize(0); })
      items.resize(list->size());
    if (items.size() != list->size())
      return fail("must have " + std::to_string(items.size()) + " items");
    for (size_t index = 0; index < items.size() && problem.empty(); ++index)
      readItem(Reader{(*list)[index], path + "[" + std::to_string(index) + "]",
                      problem},
               items[index]);
  }

  template <typename T>
  const T *get(const char *expected) const {
    const T *found = std::get_if<T>(&json.value);
    if (!found)
      fail(std::string("must be ") + expected);
    return problem.empty() ? found : nullptr;
  }

  void fail(const std::string &message) const {
    if (problem.empty())
      problem = path + " " + message;
  }

  const Json &json;
  std::string path;
  std::string &problem;
};

} // namespace

std::string Plan::toJson() const {
  int64_t version = 1;
  Writer writer{version};
  writer.field("format", std::string(kFormat));
  Plan copy = *this;
  describe(writer, copy);
  writer.object.insert(writer.object.begin() + 1, {"version", {version}});
  return Json{std::move(writer.object)}.str();
}

Result<Plan> Plan::parse(std::string_view json) {
  Result<Json> root = Json::parse(json);
  if (!root)
    return root.error();
  std::string problem;
  const Reader reader{*root, "plan", problem};
  std::string format;
  reader.field("format", format);
  if (format != kFormat)
    return Error{"this JSON is not a launch plan"};
  int64_t version = kVersion;
  reader.field("version", version);
  if (version < 1 || version > kVersion)
    return Error{"the plan has version " + std::to_string(version) +
                 ", and this runtime reads versions 1 to " +
                 std::to_string(kVersion)};
  Plan plan;
  reader.read(plan);
  if (!problem.empty())
    return Error{problem};
  if (Status status = plan.verify(); !status)
    return status.error();
  return plan;
}
