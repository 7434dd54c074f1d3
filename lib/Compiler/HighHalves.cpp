//===- HighHalves.cpp - Keeps ptxas from regrouping a high half -----------===//

#include "HighHalves.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

static void separateHighHalf(Instruction &shift) {
  constexpr unsigned half = 32;
  Value *left = nullptr;
  Value *right = nullptr;
  if (!shift.getType()->isIntegerTy(2 * half) ||
      !match(&shift,
             m_Shr(m_Mul(m_Value(left), m_Value(right)), m_SpecificInt(half))))
    return;
  IRBuilder<> builder(&shift);
  auto getLow = [&](Value *wide) {
    return builder.CreateTrunc(wide, builder.getInt32Ty());
  };
  Value *high = builder.CreateIntrinsic(Intrinsic::nvvm_mulhi_ui,
                                        {getLow(left), getLow(right)});
  for (auto [one, other] : {std::pair(left, right), {right, left}})
    if (computeKnownBits(one, shift.getDataLayout()).countMaxActiveBits() >
        half)
      high = builder.CreateAdd(
          high, builder.CreateMul(getLow(builder.CreateLShr(one, half)),
                                  getLow(other)));
  shift.replaceAllUsesWith(builder.CreateIntCast(
      high, shift.getType(), shift.getOpcode() == Instruction::AShr));
  shift.eraseFromParent();
}

void tile::separateHighHalves(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction :
         make_early_inc_range(instructions(function)))
      separateHighHalf(instruction);
}
