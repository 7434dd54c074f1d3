//===- Shadow.h - The latest accesses to each byte --------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_SHADOW_H
#define TILE_SIMULATOR_SHADOW_H

#include "Clock.h"

namespace tile::sim {

enum class Effect : uint8_t {
  Read,
  AtomicRead,
  Write,
  AtomicWrite,
  AtomicUpdate
};

inline bool isWrite(Effect effect) { return effect >= Effect::Write; }
inline bool isAtomic(Effect effect) {
  return effect != Effect::Read && effect != Effect::Write;
}
inline bool conflict(Effect a, Effect b) {
  return (isWrite(a) || isWrite(b)) && !(isAtomic(a) && isAtomic(b));
}

constexpr Time maxTime = 1 << 27;
constexpr uint32_t maxInstructions = 1 << 20;
constexpr Actor maxActors = 1 << 14;

/// Accesses that some lanes of an actor made by one instruction at one time.
struct Record {
  Record() = default;
  Record(Actor actor, Mask lanes, Time time, uint32_t site, Effect effect)
      : stamp(time | uint64_t(actor) << 27 | uint64_t(site) << 41 |
              uint64_t(effect) << 61),
        lanes(lanes) {}

  explicit operator bool() const { return stamp != 0; }
  Time getTime() const { return stamp % maxTime; }
  Actor getActor() const { return (stamp >> 27) % maxActors; }
  /// The index of the instruction.
  uint32_t getSite() const { return (stamp >> 41) % maxInstructions; }
  Effect getEffect() const { return Effect(stamp >> 61); }

  uint64_t stamp = 0;
  Mask lanes = 0;
  /// The next record of its cell, in `RecordPool`.
  uint32_t next = 0;
};

/// A cell is the record of the latest plain write, which heads a list of the
/// reads and atomics since then. This holds the lists' tails.
class RecordPool {
public:
  Record &operator[](uint32_t index) { return records[index]; }

  /// Adds a read or an atomic, and drops the records that it supersedes.
  void add(Record &cell, const Record &record) {
    if (records[cell.next].stamp == record.stamp)
      records[cell.next].lanes |= record.lanes;
    else
      addNew(cell, record);
  }
  /// Makes `write` the cell's only record.
  void replace(Record &cell, const Record &write) {
    while (cell.next)
      unlink(cell.next);
    cell = write;
  }
  Record clone(const Record &cell);

private:
  void addNew(Record &cell, Record record);
  uint32_t allocate(const Record &record);
  void unlink(uint32_t &link) {
    uint32_t index = link;
    link = records[index].next;
    records[index].next = firstFree;
    firstFree = index;
  }

  /// Index 0 ends a list.
  std::vector<Record> records{1};
  uint32_t firstFree = 0;
};

/// The cells of 256 bytes. They start 16 bytes wide, and all split when a
/// narrower access arrives, so vectorised code pays for one cell an access.
struct ShadowPage {
  static constexpr unsigned bytes = 256;

  /// The cells of an access that lies inside the page.
  std::span<Record> getCells(unsigned offset, unsigned size, RecordPool &pool) {
    if (cells.empty() || ((offset | size) & lowBits(shift)))
      refine(std::countr_zero(offset | size | 16), pool);
    return {&cells[offset >> shift], size >> shift};
  }
  void refine(unsigned newShift, RecordPool &pool);

  std::vector<Record> cells;
  uint8_t shift = 4;
  /// Only then can a read conflict with anything but a cell's head.
  bool hasAtomics = false;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_SHADOW_H
