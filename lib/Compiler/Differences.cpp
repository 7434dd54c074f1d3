//===- Differences.cpp - Keeps ptxas from fusing a subtraction ------------===//

#include "Differences.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

static void separateDifference(Instruction &difference) {
  Type *type = difference.getType();
  if (difference.getOpcode() != Instruction::Sub || !type->isIntegerTy(32) ||
      any_of(difference.operand_values(), IsaPred<Constant>) ||
      none_of(difference.users(), IsaPred<MinMaxIntrinsic>))
    return;
  IRBuilder<> builder(&difference);
  // LLVM would put the subtraction together again, if it could see this.
  CallInst *complement = builder.CreateCall(
      InlineAsm::get(FunctionType::get(type, type, /*isVarArg=*/false),
                     "not.b32 $0, $1;", "=r,r", /*hasSideEffects=*/false),
      difference.getOperand(1));
  complement->setDoesNotAccessMemory();
  difference.replaceAllUsesWith(builder.CreateAdd(
      builder.CreateAdd(difference.getOperand(0), builder.getInt32(1)),
      complement));
  difference.eraseFromParent();
}

void tile::separateDifferences(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction :
         make_early_inc_range(instructions(function)))
      separateDifference(instruction);
}
