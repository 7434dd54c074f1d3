//===- Machine.cpp - The chip that parameters are chosen for --------------===//

#include "tile/Library/Machine.h"

using namespace tile;

Result<Machine> Machine::get(llvm::StringRef arch, const CudaDevice *device) {
  llvm::Expected<const Target &> target = Target::lookup(arch);
  if (!target)
    return Error{toString(target.takeError())};
  if (!device || !target->runsOn(device->getCapability()))
    return Machine{&*target, &*target, target->multiprocessors,
                   target->l2Bytes};

  const Target *chip = &*target;
  for (const Target &candidate : Target::getAll())
    if (candidate.capability <= device->getCapability())
      chip = &candidate;
  return Machine{&*target, chip, device->getMultiprocessors(), chip->l2Bytes};
}

CompileOptions Machine::getOptions() const {
  // The usual chip goes unnamed, so that plans for it have one key.
  bool isUsual =
      chip->name == target->name && multiprocessors == target->multiprocessors;
  return {.arch = target->chip.str(),
          .chip = isUsual ? "" : chip->name.str(),
          .multiprocessors = isUsual ? 0 : multiprocessors};
}
