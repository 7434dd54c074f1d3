//===- SignedBits.cpp - Keeps the sign of an i1 that becomes a float ------===//

#include "SignedBits.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

static void selectSignedBit(Instruction &cast) {
  if (!isa<SIToFPInst>(cast) || !cast.getOperand(0)->getType()->isIntegerTy(1))
    return;
  cast.replaceAllUsesWith(IRBuilder<>(&cast).CreateSelect(
      cast.getOperand(0), ConstantFP::get(cast.getType(), -1.0),
      ConstantFP::getZero(cast.getType())));
  cast.eraseFromParent();
}

void tile::selectSignedBits(Module &module) {
  for (Function &function : module)
    llvm::for_each(make_early_inc_range(instructions(function)),
                   selectSignedBit);
}
