//===- PlanCache.cpp - Compiles each program once -------------------------===//
//
// An entry on disk is a line with its format and a checksum, and then parts
// that each follow a line with their length: the key, the warnings, the
// explanation, the PTX and the rest of the plan as JSON.
//
//===----------------------------------------------------------------------===//

#include "tile/Compiler/PlanCache.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace tile;
using llvm::StringRef;

static std::string getHeader(StringRef body) {
  return llvm::formatv("tile compilation 1 {0:x-16}", llvm::xxh3_64bits(body));
}

static std::string encode(const std::string &key, Compilation compilation) {
  // Apart from the JSON, the bulk of the entry needs no parsing.
  std::string ptx = std::exchange(compilation.plan.ptx, {});
  std::string body;
  for (const std::string &part :
       {key, compilation.warnings, compilation.explanation, ptx,
        compilation.plan.toJson()})
    body += std::to_string(part.size()) + '\n' + part;
  return getHeader(body) + '\n' + body;
}

static std::optional<Compilation> decode(StringRef key, StringRef entry) {
  auto [header, body] = entry.split('\n');
  if (header != getHeader(body))
    return std::nullopt;
  std::array<StringRef, 5> parts;
  for (StringRef &part : parts) {
    size_t size = 0;
    if (body.consumeInteger(10, size) || !body.consume_front("\n") ||
        size > body.size())
      return std::nullopt;
    part = body.take_front(size);
    body = body.drop_front(size);
  }
  auto [storedKey, warnings, explanation, ptx, json] = parts;
  Result<Plan> plan = Plan::parse(json);
  if (storedKey != key || !plan)
    return std::nullopt;
  plan->ptx = ptx;
  return Compilation{.plan = std::move(*plan),
                     .warnings = warnings.str(),
                     .explanation = explanation.str()};
}

PlanCache &PlanCache::getDefault() {
  static PlanCache cache(DiskCache::getDefault("plans"));
  return cache;
}

Result<Compilation> PlanCache::compile(const Source &source,
                                       const CompileOptions &options) {
  std::string key = getPlanKey(source, options);
  if (std::optional<Compilation> recalled = recall(key))
    return std::move(*recalled);

  if (std::optional<std::string> entry = disk.load(key)) {
    if (std::optional<Compilation> loaded = decode(key, *entry)) {
      remember({key, *loaded, entry->size()}, &Counts::diskHits);
      return std::move(*loaded);
    }
  }

  Result<Compilation> compiled = tile::compile(source, options);
  if (!compiled)
    return compiled;
  std::string entry = encode(key, *compiled);
  disk.store(key, entry);
  remember({key, *compiled, entry.size()}, &Counts::misses);
  if (std::optional<std::string> folder = disk.findSharedFolder())
    compiled->addWarning("the cache in " + *folder +
                         " is not used, because other users can write to it");
  return compiled;
}

std::optional<Compilation> PlanCache::recall(const std::string &key) {
  std::scoped_lock lock(mutex);
  auto found = byKey.find(key);
  if (found == byKey.end())
    return std::nullopt;
  ++counts.memoryHits;
  entries.splice(entries.begin(), entries, found->second);
  return entries.front().compilation;
}

void PlanCache::remember(Entry entry, uint64_t Counts::*outcome) {
  std::scoped_lock lock(mutex);
  ++(counts.*outcome);
  // Another thread may have compiled the same meanwhile.
  if (byKey.contains(entry.key))
    return;
  bytes += entry.bytes;
  entries.push_front(std::move(entry));
  byKey.emplace(entries.front().key, entries.begin());
  for (; bytes > maxBytes; entries.pop_back()) {
    bytes -= entries.back().bytes;
    byKey.erase(entries.back().key);
  }
}

PlanCache::Counts PlanCache::getCounts() const {
  std::scoped_lock lock(mutex);
  return counts;
}
