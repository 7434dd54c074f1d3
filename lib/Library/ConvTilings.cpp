//===- ConvTilings.cpp - Chooses among a convolution's forms --------------===//

#include "ConvModel.h"
#include "ConvStandIn.h"
#include "Tunables.h"
#include "tile/Tuning/Candidates.h"

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

constexpr Tunable<ConvTiling> kFields[] = {
    {"BM", &ConvTiling::m, 1, 4096},
    {"BN", &ConvTiling::n, 1, 4096},
    {"BK", &ConvTiling::k, 1, 4096},
    {"WARPS", &ConvTiling::warps, 1, 32},
    {"STAGES", &ConvTiling::stages, 1, 32},
    {"SPLIT", &ConvTiling::split, 0, 256},
    {"SWAP", &ConvTiling::swap, 0, 1},
    {"UNIT", &ConvTiling::unit, 1, 4096},
    {"CELL", &ConvTiling::cell, 0, 4096},
    {"CACHED", &ConvTiling::cached, 0, 1},
    {"DIRECT", &ConvTiling::direct, 0, 1},
    {"HALO", &ConvTiling::halo, 0, 1},
    {"MERGED", &ConvTiling::merged, 0, 1},
    {"SLIDE", &ConvTiling::slide, 0, 4096},
    {"PLANAR", &ConvTiling::planar, 0, 1},
    {"POINTWISE", &ConvTiling::pointwise, 0, 1},
    {"RESIDENT", &ConvTiling::resident, 0, 4096}};
constexpr Tunables<ConvTiling> kTunables(kFields);

/// The parameters that select a form when they are positive.
constexpr ConvTiling::Parameter kForms[] = {
    &ConvTiling::cell,     &ConvTiling::cached, &ConvTiling::direct,
    &ConvTiling::halo,     &ConvTiling::slide,  &ConvTiling::pointwise,
    &ConvTiling::resident, &ConvTiling::merged};
/// Any other two exclude each other.
constexpr std::array<ConvTiling::Parameter, 2> kCombinedForms[] = {
    {&ConvTiling::cell, &ConvTiling::cached},
    {&ConvTiling::cell, &ConvTiling::resident},
    {&ConvTiling::halo, &ConvTiling::cached},
    {&ConvTiling::merged, &ConvTiling::cached},
    {&ConvTiling::slide, &ConvTiling::direct},
    {&ConvTiling::pointwise, &ConvTiling::resident}};

bool ConvTiling::hasFormBesides(ArrayRef<Parameter> forms) const {
  return any_of(kForms, [&](Parameter form) {
    return this->*form > 0 && !is_contained(forms, form);
  });
}

std::vector<std::string> ConvRequest::getParameterNames() const {
  auto names = kTunables.getNames();
  return {names.begin(), names.end()};
}

/// Checks that the forms which `pinned` asks for can be had together.
static Status checkCombination(const ConvTiling &pinned) {
  SmallVector<const Tunable<ConvTiling> *> asked;
  for (const Tunable<ConvTiling> &form : kFields) {
    if (!is_contained(kForms, form.member) || pinned.*form.member < 1)
      continue;
    for (const Tunable<ConvTiling> *other : asked)
      if (none_of(kCombinedForms, [&](const auto &pair) {
            return is_contained(pair, form.member) &&
                   is_contained(pair, other->member);
          }))
        return tile::Error{
            formatv("parameters '{0}' and '{1}' exclude each other",
                    other->name, form.name)};
    asked.push_back(&form);
  }
  return {};
}

/// Rules out the forms that would ignore a parameter which `pinned` sets, and
/// the swap that a form which it sets would ignore.
static Status excludeForms(ConvTiling &pinned, Pass pass) {
  bool isWgrad = pass == Pass::Wgrad;
  for (const Tunable<ConvTiling> &form : kFields) {
    bool isHalo = form.member == &ConvTiling::halo;
    if (!isHalo && !is_contained({&ConvTiling::slide, &ConvTiling::direct,
                                  &ConvTiling::resident},
                                 form.member))
      continue;
    bool canSwap = isHalo && !isWgrad;
    if (pinned.*form.member > 0 && !canSwap)
      settle(pinned.swap, 0);
    StringRef ignored = pinned.split > 1 && !isWgrad  ? "SPLIT"
                        : pinned.swap > 0 && !canSwap ? "SWAP"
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
  if (pinned.halo > 0 && !sizes.canHaveHalo())
    return tile::Error{"parameter 'HALO' needs a static filter and stride 1 "
                       "along the last axis; for dgrad and wgrad, stride 1 "
                       "along all axes; and for wgrad, one group"};
  if (pinned.merged > 0 && !sizes.canMergePhases())
    return tile::Error{
        "parameter 'MERGED' needs dgrad with one group, static channels and "
        "filter, and a stride but no dilation along the last axis"};
  if (pinned.resident > 0 && conv.pass != Pass::Fprop &&
      (conv.pass == Pass::Wgrad || pinned.pointwise < 1))
    return tile::Error{
        "parameter 'RESIDENT' needs fprop, or dgrad with 'POINTWISE'"};
  if (pinned.cached > 0 && !target.hasCpAsync())
    return tile::Error{"parameter 'CACHED' needs sm_80 or later"};
  if (pinned.planar > 0 && pinned.slide < 1)
    return tile::Error{"parameter 'PLANAR' needs 'SLIDE'"};
  if (pinned.slide > 0 && !sizes.canSlide())
    return tile::Error{"parameter 'SLIDE' needs static channels and filter, at "
                       "most two axes, and no dilation"};
  return {};
}

/// The `count` most promising tilings of the form that suits, best first.
static Result<std::vector<ConvTiling>> planTilings(const ConvSizes &sizes,
                                                   const Machine &machine,
                                                   ConvTiling pinned,
                                                   size_t count) {
  if (Status agreed = excludeForms(pinned, sizes.given.pass); !agreed)
    return agreed.error();
  if (Status legal = checkForms(pinned, sizes, *machine.target); !legal)
    return legal.error();
  auto pointwise = planPointwise(sizes, machine, pinned, count);
  if (!pointwise || !pointwise->empty())
    return pointwise;
  std::vector<ConvTiling> tilings =
      planSmallGroups(sizes, machine, pinned, count);
  if (!tilings.empty())
    return tilings;
  if (pinned.slide > 0)
    return tile::Error{"parameter 'SLIDE' needs a filter and rows that fit in "
                       "registers, tiles that the threads can share evenly, "
                       "and with DIRECT=0 products that suit tensor cores"};
  return planProduct(sizes, machine, pinned, count);
}

/// By the convolution's own models, which choose the form too.
static Result<std::vector<ParameterValues>>
chooseForms(const ConvRequest &conv, const Machine &machine,
            const ParameterValues &fixed, size_t count) {
  if (Status valid = conv.verify(); !valid)
    return valid.error();
  Result<ConvTiling> pinned = kTunables.parse("conv", fixed);
  if (!pinned)
    return pinned.error();
  if (Status agreed = checkCombination(*pinned); !agreed)
    return agreed.error();
  ConvStandIn standIn = findStandIn(conv);
  auto tilings =
      planTilings(ConvSizes(standIn.request), machine, *pinned, count);
  if (!tilings)
    return tile::Error{tilings.error().message + standIn.explainFor(conv)};
  std::vector<ParameterValues> choices;
  choices.reserve(tilings->size());
  for (ConvTiling &tiling : *tilings) {
    // Each form leaves open what selects the others.
    settle(tiling.split, 1);
    for (const Tunable<ConvTiling> &field : kFields)
      settle(tiling.*field.member, field.least);
    choices.push_back(kTunables.format(tiling));
  }
  return choices;
}

/// What the general cost model can choose, in a form that is a plain product.
constexpr StringLiteral kGeneralNames[] = {"BM", "BN", "BK", "WARPS", "STAGES"};

/// The parameters of one form. Those that are left to the general model are
/// `auto`: all of them if one is asked to be, or if the batch is dynamic.
static Result<ParameterValues> chooseOpenForm(const ConvRequest &conv,
                                              const Machine &machine,
                                              ParameterValues fixed) {
  bool isAsked = std::erase_if(
      fixed, [](const auto &parameter) { return parameter.second == "auto"; });
  bool isOpen = isAsked || conv.n == kDynamicSize;
  ParameterValues plain = fixed;
  if (isOpen)
    plain.emplace("HALO", "0");
  auto choices = chooseForms(conv, machine, plain, 1);
  if (!choices)
    return choices.error();
  ParameterValues form = choices->front();
  for (const char *other : {"CELL", "DIRECT", "HALO", "SLIDE", "RESIDENT"})
    isOpen &= form[other] == "0";
  if (!isOpen)
    return form;
  for (StringRef name : kGeneralNames)
    form[name.str()] = "auto";
  form["SPLIT"] = "0";
  form.erase("SWAP");
  for (const auto &[name, value] : fixed)
    form[name] = value;
  return form;
}

static bool hasAuto(const ParameterValues &values) {
  return is_contained(make_second_range(values), "auto");
}

Result<Source> ConvRequest::getOpenSource(const Machine &machine,
                                          const ParameterValues &fixed) const {
  Result<ParameterValues> form = chooseOpenForm(*this, machine, fixed);
  if (!form)
    return form.error();
  return getSource(*form);
}

Result<std::vector<ParameterValues>> ConvRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (!hasAuto(fixed))
    return chooseForms(*this, machine, fixed, count);
  Result<ParameterValues> form = chooseOpenForm(*this, machine, fixed);
  if (!form)
    return form.error();
  if (!hasAuto(*form))
    return std::vector{*form};
  auto candidates = rankSettings(getSource(*form), machine.getOptions(), count);
  if (!candidates)
    return candidates.error();
  std::vector<ParameterValues> choices;
  for (const Candidate &candidate : *candidates) {
    ParameterValues &choice = choices.emplace_back(*form);
    for (StringRef name : kGeneralNames)
      if (auto found = candidate.settings.find(name.str());
          found != candidate.settings.end())
        choice[found->first] = found->second;
  }
  return choices;
}

Source ConvRequest::getTemplate() const { return getSource({}); }

Source ConvRequest::getSource(const ParameterValues &chosen) const {
  ParameterValues numbers = chosen;
  std::erase_if(numbers, [](const auto &parameter) {
    return parameter.second == "auto";
  });
  Result<ConvTiling> tiling = kTunables.parse("conv", numbers);
  assert(tiling && "expected a choice of parameters");
  return getConvSource(*this, *tiling, chosen);
}
