//===- Plans.cpp - The C API's launch plans -------------------------------===//

#include "Guard.h"
#include "Handles.h"

using namespace tile;
using namespace tile::capi;

const char *tileGetVersion() { return TILE_VERSION; }

TileError *tilePlanParse(const char *json, size_t bytes, TilePlan **plan) {
  return guard(__func__, {clearResult(plan), {"json", json != nullptr}},
               [&]() -> Status {
                 Result<Plan> parsed = Plan::parse({json, bytes});
                 if (!parsed)
                   return parsed.error();
                 *plan = new TilePlan{std::move(*parsed)};
                 return {};
               });
}

void tilePlanDestroy(TilePlan *plan) { delete plan; }

const char *tilePlanGetJson(const TilePlan *plan) {
  if (!plan)
    return "";
  std::scoped_lock lock(plan->mutex);
  if (plan->json.empty())
    tileErrorDestroy(guard([&] {
      plan->json = plan->plan.toJson();
      return Status();
    }));
  return plan->json.c_str();
}

const char *tilePlanGetPtx(const TilePlan *plan) {
  return plan ? plan->plan.ptx.c_str() : "";
}

const char *tilePlanGetArch(const TilePlan *plan) {
  return plan ? plan->plan.arch.c_str() : "";
}

const char *tilePlanGetEntry(const TilePlan *plan, size_t index) {
  if (!plan || index >= plan->plan.entries.size())
    return nullptr;
  return plan->plan.entries[index].name.c_str();
}
