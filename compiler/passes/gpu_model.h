// What LLVM's passes are told about the machine that kernel IR is for.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/support.h"

namespace tercel {

class GpuCosts final : public llvm::TargetTransformInfoImplCRTPBase<GpuCosts> {
 public:
  explicit GpuCosts(const llvm::DataLayout& layout) : TargetTransformInfoImplCRTPBase(layout) {}

  // Stops the passes that copy code into both sides of a branch, so that lanes would no longer meet.
  bool hasBranchDivergence(const llvm::Function*) const override { return true; }

  unsigned getFlatAddressSpace() const override { return flat_as; }

  bool areInlineCompatible(const llvm::Function*, const llvm::Function*) const override { return true; }

  // A lane's 64-bit arithmetic costs double, which keeps 32-bit loop counters from being widened.
  llvm::InstructionCost getArithmeticInstrCost(unsigned opcode, llvm::Type* type, TTI::TargetCostKind kind,
                                               TTI::OperandValueInfo left, TTI::OperandValueInfo right,
                                               llvm::ArrayRef<const llvm::Value*> operands = {},
                                               const llvm::Instruction* at = nullptr) const override {
    return TargetTransformInfoImplBase::getArithmeticInstrCost(opcode, type, kind, left, right, operands,
                                                               at) *
           (type->isIntegerTy(64) ? 2 : 1);
  }

  // Unrolling a loop over a private array lets the array live in registers.
  void getUnrollingPreferences(llvm::Loop* loop, llvm::ScalarEvolution&,
                               TTI::UnrollingPreferences& preferences,
                               llvm::OptimizationRemarkEmitter*) const override {
    preferences.PartialThreshold = 300;  // where a target asks for partial unrolling
    for (llvm::BasicBlock* block : loop->blocks())
      for (llvm::Instruction& instruction : *block)
        if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
          if (!loop->hasLoopInvariantOperands(step) &&
              llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(step)))
            preferences.Threshold = 2000;
  }

  // A table lookup would be a gather.
  bool shouldBuildLookupTables() const override { return false; }

  bool allowsMisalignedMemoryAccesses(llvm::LLVMContext&, unsigned, unsigned, llvm::Align,
                                      unsigned* speed) const override {
    if (speed) *speed = 1;
    return true;
  }

 private:
  using TTI = llvm::TargetTransformInfo;
};

// Global, group and private memory are disjoint, and no kernel writes constant memory.
class AddressSpaceAliasing : public llvm::AnalysisInfoMixin<AddressSpaceAliasing> {
 public:
  class Result : public llvm::AAResultBase {
   public:
    Result() = default;

    static unsigned space(const llvm::MemoryLocation& location) {
      return location.Ptr->getType()->getPointerAddressSpace();
    }

    llvm::AliasResult alias(const llvm::MemoryLocation& a, const llvm::MemoryLocation& b, llvm::AAQueryInfo&,
                            const llvm::Instruction*) {
      auto memory = [](unsigned space) { return space == constant_as ? unsigned{global_as} : space; };
      bool apart = space(a) != flat_as && space(b) != flat_as && memory(space(a)) != memory(space(b));
      return apart ? llvm::AliasResult::NoAlias : llvm::AliasResult::MayAlias;
    }

    llvm::ModRefInfo getModRefInfoMask(const llvm::MemoryLocation& location, llvm::AAQueryInfo&, bool) {
      const llvm::Value* object = llvm::getUnderlyingObject(location.Ptr);
      bool constant =
          space(location) == constant_as || object->getType()->getPointerAddressSpace() == constant_as;
      return constant ? llvm::ModRefInfo::NoModRef : llvm::ModRefInfo::ModRef;
    }

    bool invalidate(llvm::Function&, const llvm::PreservedAnalyses&,
                    llvm::FunctionAnalysisManager::Invalidator&) {
      return false;
    }
  };

  Result run(llvm::Function&, llvm::FunctionAnalysisManager&) { return Result(); }

  static inline llvm::AnalysisKey Key;
};

}  // namespace tercel
