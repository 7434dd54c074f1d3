//===- ConvTilings.cpp - Chooses among a convolution's forms --------------===//

#include "ConvModel.h"
#include "ConvStandIn.h"
#include "Tunables.h"

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

constexpr Tunable<ConvTiling> kFields[] = {
    {"BM", &ConvTiling::m, 1, 4096},
    {"BN", &ConvTiling::n, 1, 4096},
    {"BK", &ConvTiling::k, 1, 4096},
    {"WARPS", &ConvTiling::warps, 1, 32},
    {"STAGES", &ConvTiling::stages, 1, 32},
    {"SPLIT", &ConvTiling::split, 1, 256},
    {"SWAP", &ConvTiling::swap, 0, 1},
    {"UNIT", &ConvTiling::unit, 1, 4096},
    {"CELL", &ConvTiling::cell, 0, 4096},
    {"CACHED", &ConvTiling::cached, 0, 1},
    {"DIRECT", &ConvTiling::direct, 0, 1},
    {"HALO", &ConvTiling::halo, 0, 2},
    {"STACK", &ConvTiling::stack, 0, 4096},
    {"BAND", &ConvTiling::band, 0, 4096},
    {"MERGED", &ConvTiling::merged, 0, 1},
    {"SLIDE", &ConvTiling::slide, 0, 4096},
    {"PLANAR", &ConvTiling::planar, 0, 1},
    {"POINTWISE", &ConvTiling::pointwise, 0, 1},
    {"STREAM", &ConvTiling::stream, 0, 4096},
    {"RESIDENT", &ConvTiling::resident, 0, 4096}};
constexpr Tunables<ConvTiling> kTunables(kFields);

std::vector<std::string> ConvRequest::getParameterNames() {
  auto names = kTunables.getNames();
  return {names.begin(), names.end()};
}

/// Rules out the forms that would ignore a parameter which `pinned` sets.
static Status excludeForms(ConvTiling &pinned, Pass pass) {
  bool isWgrad = pass == Pass::Wgrad;
  for (const Tunable<ConvTiling> &form : kFields) {
    bool isHalo = form.member == &ConvTiling::halo;
    if (!isHalo && !is_contained({&ConvTiling::slide, &ConvTiling::direct,
                                  &ConvTiling::resident, &ConvTiling::stream},
                                 form.member))
      continue;
    StringRef ignored = pinned.band > 0                           ? "BAND"
                        : pinned.split > 1 && !isWgrad            ? "SPLIT"
                        : pinned.swap > 0 && (isWgrad || !isHalo) ? "SWAP"
                                                                  : "";
    if (ignored.empty())
      continue;
    if (pinned.*form.member > 0)
      return tile::Error{
          formatv("parameter '{0}' has no meaning beside '{1}' in this pass",
                  ignored, form.name)};
    pinned.*form.member = 0;
  }
  return {};
}

/// Checks that the forms which `pinned` asks for can compute the convolution.
static Status checkForms(const ConvTiling &pinned, const ConvSizes &sizes,
                         const Target &target) {
  const ConvRequest &conv = sizes.given;
  if (pinned.cell > 0 && (!sizes.canHaveRuns() ||
                          (conv.pass == Pass::Dgrad ? pinned.cell != conv.c
                                                    : pinned.cell < conv.c)))
    return tile::Error{
        "parameter 'CELL' needs one group, no dilation along the last axis, "
        "static channels and filter, and room for c channels (for dgrad, "
        "exactly c)"};
  bool hasOtherForm =
      pinned.cell > 0 || pinned.direct > 0 || pinned.resident > 0;
  if (pinned.halo > (hasOtherForm ? 0 : sizes.countHaloAxes()))
    return tile::Error{
        "parameter 'HALO' needs no other form, and stride 1 and a static "
        "filter along those axes; for 2, a static width; for dgrad and wgrad, "
        "stride 1 along all axes; and for wgrad, one group and at most 1"};
  if (pinned.stack > 0 && (hasOtherForm || !sizes.canStack()))
    return tile::Error{
        "parameter 'STACK' needs wgrad in no other form, with one group, "
        "stride 1 and at least two axes"};
  if (pinned.merged > 0 && (hasOtherForm || pinned.halo > 0 ||
                            pinned.slide > 0 || !sizes.canMergePhases()))
    return tile::Error{
        "parameter 'MERGED' needs dgrad in no other form, with one group, "
        "static channels and filter, and a stride but no dilation along the "
        "last axis"};
  if (pinned.cached > 0 &&
      (std::max({pinned.direct, pinned.slide, pinned.resident}) > 0 ||
       !target.hasCpAsync()))
    return tile::Error{"parameter 'CACHED' needs a matrix product in a "
                       "pipeline, and sm_80 or later"};
  if (pinned.planar > 0 && pinned.slide < 1)
    return tile::Error{"parameter 'PLANAR' needs 'SLIDE'"};
  if (pinned.slide > 0 &&
      (pinned.cell > 0 || pinned.resident > 0 || pinned.halo > 0 ||
       pinned.stack > 0 || !sizes.canSlide()))
    return tile::Error{"parameter 'SLIDE' needs no other form, static channels "
                       "and filter, no axis with both a stride and a dilation, "
                       "and for dgrad stride 1 in depth"};
  return {};
}

Result<std::vector<ParameterValues>> ConvRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  Result<ConvTiling> pinned = kTunables.parse("conv", fixed);
  if (!pinned)
    return pinned.error();
  ConvSizes sizes(findStandIn(*this).request);
  if (Status agreed = excludeForms(*pinned, sizes.given.pass); !agreed)
    return agreed.error();
  if (Status legal = checkForms(*pinned, sizes, *machine.target); !legal)
    return legal.error();
  auto pointwise = planPointwise(sizes, machine, *pinned, count);
  if (!pointwise)
    return pointwise.error();
  std::vector<ConvTiling> tilings = std::move(*pointwise);
  if (tilings.empty())
    tilings = planSmallGroups(sizes, machine, *pinned, count);
  if (tilings.empty() && pinned->slide > 0)
    return tile::Error{"parameter 'SLIDE' needs a filter and rows that fit in "
                       "registers, tiles that the threads can share evenly, "
                       "and with DIRECT=0 products that suit tensor cores"};
  if (tilings.empty())
    tilings = planProduct(sizes, machine, *pinned, count);
  std::vector<ParameterValues> choices;
  choices.reserve(tilings.size());
  for (ConvTiling &tiling : tilings) {
    // Each form leaves open what selects the others.
    for (const Tunable<ConvTiling> &field : kFields)
      settle(tiling.*field.member, field.least);
    choices.push_back(kTunables.format(tiling));
  }
  return choices;
}
