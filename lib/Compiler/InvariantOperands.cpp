//===- InvariantOperands.cpp - Keeps a wgmma's A alive in a loop ----------===//

#include "InvariantOperands.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

static constexpr size_t kWordsOfA = 4;
using Words = SmallVector<Value *, kWordsOfA>;

static StringRef getInlinePtx(Value *value) {
  auto *call = dyn_cast<CallInst>(value);
  return call && call->isInlineAsm()
             ? cast<InlineAsm>(call->getCalledOperand())->getAsmString()
             : StringRef();
}

/// Looks through the copy by which A enters a wgmma, as ptxas does.
static Value *getOriginal(Value *word) {
  auto *part = dyn_cast<ExtractValueInst>(word);
  if (!part || !getInlinePtx(part->getAggregateOperand()).starts_with("mov."))
    return word;
  return cast<CallInst>(part->getAggregateOperand())
      ->getArgOperand(part->getIndices().front());
}

/// Empty unless this is a wgmma that takes A from registers.
static Words getRegisterA(Instruction &instruction) {
  StringRef text = getInlinePtx(&instruction);
  if (!text.starts_with("wgmma.mma_async") || text.count('{') < 2)
    return {};
  // Only the descriptor of B follows.
  Use *b = cast<CallInst>(instruction).arg_end() - 1;
  return map_to_vector<kWordsOfA>(ArrayRef(b - kWordsOfA, b), getOriginal);
}

static Value *callInlinePtx(IRBuilder<> &builder, Type *result, StringRef text,
                            StringRef constraints, ArrayRef<Value *> inputs) {
  auto types =
      map_to_vector(inputs, [](Value *input) { return input->getType(); });
  return builder.CreateCall(
      InlineAsm::get(FunctionType::get(result, types, /*isVarArg=*/false), text,
                     constraints, /*hasSideEffects=*/true),
      inputs);
}

static void useOperands(BasicBlock *exit, ArrayRef<Words> operands) {
  IRBuilder<> builder(exit, exit->getFirstInsertionPt());
  // ptxas cannot know that a wgmma's B takes more than one byte.
  Value *never = builder.CreateICmpEQ(
      callInlinePtx(builder, builder.getInt32Ty(),
                    "mov.u32 $0, %dynamic_smem_size;", "=r", {}),
      builder.getInt32(1));
  for (const Words &words : operands)
    callInlinePtx(
        builder, builder.getVoidTy(),
        "@$0 st.volatile.shared.v4.b32 [$1], {$2, $3, $4, $5};", "b,r,r,r,r,r",
        {never, builder.getInt32(0), words[0], words[1], words[2], words[3]});
}

static void keepOperands(Function &function) {
  SmallVector<std::pair<BasicBlock *, Words>> operands;
  for (Instruction &instruction : instructions(function))
    if (Words words = getRegisterA(instruction); !words.empty())
      operands.emplace_back(instruction.getParent(), words);
  if (operands.empty())
    return;

  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  MapVector<Loop *, SmallVector<Words>> kept;
  for (const auto &[block, words] : operands) {
    Loop *outermost = nullptr;
    for (Loop *loop = loops.getLoopFor(block);
         loop &&
         all_of(words,
                [&](Value *word) { return loop->isLoopInvariant(word); });
         loop = loop->getParentLoop())
      outermost = loop;
    if (outermost && !is_contained(kept[outermost], words))
      kept[outermost].push_back(words);
  }
  for (const auto &[loop, invariants] : kept) {
    // A path around the loop may not define them.
    formDedicatedExitBlocks(loop, &dominators, &loops, /*MSSAU=*/nullptr,
                            /*PreserveLCSSA=*/false);
    SmallVector<BasicBlock *> exits;
    loop->getUniqueExitBlocks(exits);
    for (BasicBlock *exit : exits)
      useOperands(exit, invariants);
  }
}

void tile::keepInvariantOperands(Module &module) {
  for (Function &function : module)
    keepOperands(function);
}
