//===- TiledModule.cpp - All tilings of some programs in one module -------===//

#include "TiledModule.h"

#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Stages.h"

using namespace mlir;
using namespace tile;

void TiledModule::append(OwningOpRef<ModuleOp> other, Part &part) {
  if (!module) {
    module = std::move(other);
    return;
  }
  SymbolTable present(*module);
  SymbolTable added(*other);
  auto isTaken = [&](StringRef name) {
    return present.lookup(name) || added.lookup(name) ||
           parsed.getModule().lookupSymbol(name);
  };
  for (auto function : other->getOps<func::FuncOp>()) {
    bool isProgram = function.isPublic();
    if (isProgram && part.number == 0)
      continue;
    std::string name =
        llvm::formatv("{0}_tiling{1}", function.getName(), part.number + 1);
    while (isTaken(name))
      name += '_';
    (void)added.rename(function, name);
    if (isProgram)
      part.name = name;
  }
  // A program that an earlier part has only called makes room for itself.
  if (Operation *hidden = present.lookup(part.name))
    (void)present.renameToUnique(hidden, {&added});
  module->getBody()->getOperations().splice(module->getBody()->end(),
                                            other->getBody()->getOperations());
}

Status TiledModule::add(const plan::Entry &signature,
                        ArrayRef<Tiling> tilings) {
  for (auto [number, tiling] : llvm::enumerate(tilings)) {
    Result<OwningOpRef<ModuleOp>> made =
        parsed.instantiate(tiling.settings, signature.name);
    if (!made)
      return made.error();
    tiling.annotate(**made);
    if (options.arguments)
      if (Status status =
              specialize((*made)->lookupSymbol<func::FuncOp>(signature.name),
                         signature, *options.arguments);
          !status)
        return status;
    append(std::move(*made),
           parts.emplace_back(&signature, &tiling, number, signature.name));
  }
  return {};
}

bool TiledModule::keeps(StringRef variant) const {
  // The longest name that starts it is that of its tiling.
  const Part *owner = nullptr;
  for (const Part &part : parts)
    if (variant.starts_with(part.name) &&
        (!owner || part.name.size() > owner->name.size()))
      owner = &part;
  return !owner || owner->number == 0 ||
         owner->tiling->estimates.contains(
             variant.drop_front(owner->name.size()).str());
}

void TiledModule::joinEntries(Plan &plan) const {
  std::vector<plan::Entry> entries;
  for (auto [part, entry] : llvm::zip_equal(parts, plan.entries)) {
    for (plan::Variant &variant : entry.variants) {
      llvm::append_range(variant.facts, part.tiling->facts);
      auto found =
          part.tiling->estimates.find(variant.name.substr(part.name.size()));
      if (found == part.tiling->estimates.end())
        continue;
      variant.estimate = found->second;
      variant.estimate->tiling = part.number;
    }
    if (part.number == 0) {
      entries.push_back(std::move(entry));
      continue;
    }
    // The variant that needs least stays last.
    std::vector<plan::Variant> &variants = entries.back().variants;
    variants.insert(variants.begin(), entry.variants.begin(),
                    entry.variants.end());
  }
  plan.entries = std::move(entries);
}

Result<Compilation> TiledModule::compile(const Target &target, Stage stage) {
  Compilation result{.plan = {.arch = target.name.str()}};
  for (const Part &part : parts)
    result.plan.entries.emplace_back(*part.signature).name = part.name;
  if (failed(runStages(
          *module, target, stage,
          [&](StringRef variant) { return keeps(variant); }, result)))
    return parsed.takeError();
  joinEntries(result.plan);
  return result;
}
