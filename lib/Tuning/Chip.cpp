//===- Chip.cpp - The constants of the cost model -------------------------===//

#include "tile/Tuning/Chip.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace tile;

/// In the order of `Target::getAll`.
static constexpr StringLiteral kFiles[] = {
#include "chips/sm_70.json.inc"
    ,
#include "chips/sm_75.json.inc"
    ,
#include "chips/sm_80.json.inc"
    ,
#include "chips/sm_86.json.inc"
    ,
#include "chips/sm_87.json.inc"
    ,
#include "chips/sm_89.json.inc"
    ,
#include "chips/sm_90.json.inc"
    ,
#include "chips/sm_100.json.inc"
    ,
#include "chips/sm_103.json.inc"
    ,
#include "chips/sm_110.json.inc"
    ,
#include "chips/sm_120.json.inc"
    ,
#include "chips/sm_121.json.inc"
};

ArrayRef<Chip::Constant> Chip::getConstants() {
  static constexpr Constant constants[] = {
      {"l2_capacity", &Chip::l2Capacity, false},
      {"gigahertz", &Chip::gigahertz, false},
      {"async_products", &Chip::asyncProducts, false},
      {"mma_products", &Chip::mmaProducts, false},
      {"doubles", &Chip::doubles, false},
      {"special_functions", &Chip::specialFunctions, false},
      {"instructions", &Chip::instructions, false},
      {"shared_bytes", &Chip::sharedBytes, false},
      {"copied_bytes", &Chip::copiedBytes},
      {"ingest_bytes", &Chip::ingestBytes},
      {"tma_bytes", &Chip::tmaBytes},
      {"fill_bytes", &Chip::fillBytes},
      {"l2_bytes", &Chip::l2Bytes},
      {"dram_bytes", &Chip::dramBytes},
      {"l2_share", &Chip::l2Share},
      {"global_access", &Chip::globalAccess},
      {"guard", &Chip::guard},
      {"elementwise", &Chip::elementwise},
      {"product_instruction", &Chip::productInstruction},
      {"spill", &Chip::spill},
      {"trip_instructions", &Chip::tripInstructions},
      {"tile_instructions", &Chip::tileInstructions},
      {"launch", &Chip::launch},
      {"later_launch", &Chip::laterLaunch},
      {"persistent_start", &Chip::persistentStart},
      {"load", &Chip::load},
      {"ring_load", &Chip::ringLoad},
      {"async_instruction", &Chip::asyncInstruction},
      {"instruction", &Chip::instruction},
      {"barrier", &Chip::barrier},
      {"cluster_barrier", &Chip::clusterBarrier},
      {"shuffle", &Chip::shuffle},
      {"product_wait", &Chip::productWait},
      {"promotion", &Chip::promotion},
      {"handover", &Chip::handover},
      {"trip", &Chip::trip},
      {"block", &Chip::block},
      {"stored_byte", &Chip::storedByte},
      {"request_bytes", &Chip::requestBytes},
      {"run_bytes", &Chip::runBytes},
      {"l2_write", &Chip::l2Write},
      {"dram_write", &Chip::dramWrite},
      {"split_write", &Chip::splitWrite},
      {"turned_epilogue", &Chip::turnedEpilogue},
      {"multicast", &Chip::multicast},
      {"overlapped_epilogue", &Chip::overlappedEpilogue},
      {"stalls", &Chip::stalls},
      {"lone_stalls", &Chip::loneStalls},
      {"scheduled_waits", &Chip::scheduledWaits},
      {"lone_warp", &Chip::loneWarp},
      {"evictions", &Chip::evictions},
      {"uneven_tail", &Chip::unevenTail},
      {"drain", &Chip::drain},
      {"awaited_bytes", &Chip::awaitedBytes},
      {"state_write", &Chip::stateWrite},
      {"state_read", &Chip::stateRead},
      {"join", &Chip::join},
      {"unit_overlap", &Chip::unitOverlap},
      {"unit_peak", &Chip::unitPeak},
      {"product_overlap", &Chip::productOverlap},
      {"product_peak", &Chip::productPeak},
      {"l2_overlap", &Chip::l2Overlap},
      {"l2_peak", &Chip::l2Peak},
      {"latency_overlap", &Chip::latencyOverlap},
      {"latency_peak", &Chip::latencyPeak},
      {"memory_overlap", &Chip::memoryOverlap},
      {"memory_peak", &Chip::memoryPeak},
      {"slot_hold", &Chip::slotHold},
      {"serial_products", &Chip::serialProducts},
      {"serial_spills", &Chip::serialSpills},
      {"reducing_registers", &Chip::reducingRegisters},
      {"spare_registers", &Chip::spareRegisters},
      {"with_mma", &Chip::withMma},
      {"with_cluster", &Chip::withCluster},
      {"without_producer", &Chip::withoutProducer},
      {"in_pairs", &Chip::inPairs},
      {"with_neighbour", &Chip::withNeighbour},
      {"with_one_group", &Chip::withOneGroup},
      {"with_many_groups", &Chip::withManyGroups},
      {"with_two_slots", &Chip::withTwoSlots},
  };
  return constants;
}

static StringRef getFile(StringRef name) {
  for (auto [target, file] : zip_equal(Target::getAll(), kFiles))
    if (target.name == name)
      return file;
  return {};
}

Result<Chip> Chip::parse(StringRef text) {
  Expected<json::Value> value = json::parse(text);
  if (!value)
    return Error{toString(value.takeError())};
  const json::Object *object = value->getAsObject();
  if (!object)
    return Error{"a chip's constants must be one object"};
  Chip chip;
  if (std::optional<StringRef> like = object->getString("like")) {
    if (getFile(*like).empty())
      return Error{formatv("no chip is named '{0}'", *like)};
    chip = *parse(getFile(*like));
  }
  chip.source = object->getString("source").value_or("");
  for (const Constant &constant : getConstants()) {
    double &member = chip.*constant.member;
    member = object->getNumber(constant.name).value_or(member);
    if (member <= 0)
      return Error{formatv("'{0}' needs a positive number", constant.name)};
  }
  return chip;
}

const Chip &Chip::get(const Target &generation) {
  static const StringMap<Chip> chips = [] {
    StringMap<Chip> all;
    for (const Target &target : Target::getAll())
      all[target.name] = *parse(getFile(target.name));
    return all;
  }();
  return chips.at(generation.name);
}

std::string Chip::toJson() const {
  std::string text;
  raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("source", source);
    for (const Constant &constant : getConstants()) {
      out.attributeBegin(constant.name);
      out.rawValue([&](raw_ostream &raw) {
        raw << format("%.4g", this->*constant.member);
      });
      out.attributeEnd();
    }
  });
  return text + "\n";
}
