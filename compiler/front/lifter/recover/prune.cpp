#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/front/lifter/recover/recover.h"
#include "compiler/passes/passes.h"

namespace tercel::lifter {
namespace {

using namespace llvm;

// The lifted function that this calls, if it is such a call. They alone return structs.
Function* routine_of(const Value* value) {
  auto* call = dyn_cast<CallInst>(value);
  Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() && callee->getReturnType()->isStructTy() ? callee : nullptr;
}

class Liveness {
 public:
  explicit Liveness(Module& module) {
    for (Function& function : module)
      for (llvm::Instruction& instruction : instructions(function)) {
        if (auto* exit = dyn_cast<ReturnInst>(&instruction); exit && function.getReturnType()->isStructTy())
          exits_[&function].push_back(exit);
        else if (instruction.isTerminator() || instruction.mayHaveSideEffects())
          need(&instruction);
      }
    while (!pending_.empty()) visit(pending_.pop_back_val());
  }

  void remove_dead_values() {
    auto kill = [](Use& use) { use.set(PoisonValue::get(use->getType())); };
    for (auto& [function, exits] : exits_) {
      for (ReturnInst* exit : exits)
        for (Value* rest = exit->getReturnValue(); auto* part = dyn_cast<InsertValueInst>(rest);
             rest = part->getAggregateOperand())
          if (!results_.contains({function, part->getIndices().front()})) kill(part->getOperandUse(1));
      for (Argument& parameter : function->args())
        if (!live_.contains(&parameter))
          for (User* call : function->users()) kill(call->getOperandUse(parameter.getArgNo()));
    }
  }

 private:
  void need(Value* value) {
    if (!isa<Constant>(value) && live_.insert(value).second) pending_.push_back(value);
  }

  void visit(Value* value) {
    auto* part = dyn_cast<ExtractValueInst>(value);
    if (auto* parameter = dyn_cast<Argument>(value)) {
      for (User* call : parameter->getParent()->users()) need(call->getOperand(parameter->getArgNo()));
    } else if (Function* callee = part ? routine_of(part->getAggregateOperand()) : nullptr) {
      if (results_.insert({callee, part->getIndices().front()}).second)
        for (ReturnInst* exit : exits_[callee])
          need(FindInsertedValue(exit->getReturnValue(), part->getIndices()));
    } else if (auto* instruction = dyn_cast<llvm::Instruction>(value); instruction && !routine_of(value)) {
      for (Value* operand : instruction->operand_values()) need(operand);
    }
  }

  DenseMap<Function*, SmallVector<ReturnInst*, 1>> exits_;
  DenseSet<Value*> live_;
  DenseSet<std::pair<Function*, unsigned>> results_;
  SmallVector<Value*> pending_;
};

}  // namespace

void prune_registers(Module& module) {
  Liveness(module).remove_dead_values();
  run_passes(module, "function(adce),deadargelim,function(early-cse,adce)");
}

}  // namespace tercel::lifter
