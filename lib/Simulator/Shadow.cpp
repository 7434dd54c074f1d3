//===- Shadow.cpp - The latest accesses to each byte ----------------------===//

#include "Shadow.h"

using namespace tile::sim;

uint32_t RecordPool::allocate(const Record &record) {
  if (!firstFree) {
    records.push_back(record);
    return records.size() - 1;
  }
  uint32_t index = firstFree;
  firstFree = records[index].next;
  records[index] = record;
  return index;
}

void RecordPool::addNew(Record &cell, Record record) {
  // Whoever knows of a lane's newer access knows of its older ones.
  Mask newer = record.lanes;
  for (uint32_t *link = &cell.next; *link;) {
    Record &old = records[*link];
    if (old.getActor() == record.getActor() &&
        old.getEffect() == record.getEffect()) {
      old.lanes &= ~newer;
      newer |= old.lanes;
    }
    if (old.lanes)
      link = &old.next;
    else
      unlink(*link);
  }
  record.next = cell.next;
  cell.next = allocate(record);
}

Record RecordPool::clone(const Record &cell) {
  Record copy = cell;
  uint32_t last = 0;
  for (uint32_t index = cell.next; index; index = records[index].next) {
    uint32_t added = allocate(Record(records[index]));
    (last ? records[last].next : copy.next) = added;
    last = added;
  }
  return copy;
}

void ShadowPage::refine(unsigned newShift, RecordPool &pool) {
  std::vector<Record> finer(bytes >> newShift);
  size_t parts = size_t(1) << (shift - newShift);
  for (size_t i = 0; i < cells.size() * parts; ++i)
    finer[i] = i % parts ? pool.clone(cells[i / parts]) : cells[i / parts];
  cells = std::move(finer);
  shift = newShift;
}
