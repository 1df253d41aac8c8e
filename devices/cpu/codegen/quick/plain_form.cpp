#include "devices/cpu/codegen/quick/plain_form.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/compound.h"
#include "devices/cpu/codegen/quick/frame.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// The memory through which a function gets its arguments, and gives the members of its result.
class Exchange {
 public:
  explicit Exchange(const Function& function) : parameters_(function.arg_size()) {
    SmallVector<Type*> members(function.getFunctionType()->params());
    append_range(members, function.getReturnType()->subtypes());
    type_ = StructType::get(function.getContext(), members);
  }

  StructType* type() const { return type_; }
  unsigned result(unsigned index) const { return parameters_ + index; }

  Value* load(IRBuilder<>& builder, Value* memory, unsigned member) const {
    return builder.CreateAlignedLoad(type_->getElementType(member), place(builder, memory, member), Align());
  }

  void store(IRBuilder<>& builder, Value* memory, unsigned member, Value* value) const {
    builder.CreateAlignedStore(value, place(builder, memory, member), Align());
  }

 private:
  Value* place(IRBuilder<>& builder, Value* memory, unsigned member) const {
    const StructLayout* layout = builder.GetInsertBlock()->getDataLayout().getStructLayout(type_);
    return builder.CreatePtrAdd(memory, builder.getInt64(layout->getElementOffset(member)));
  }

  unsigned parameters_;
  StructType* type_;
};

void take_through_memory(Function& old, Function& function, const Exchange& exchange) {
  function.splice(function.end(), &old);
  Value* memory = function.getArg(0);
  IRBuilder<> builder(&function.front().front());
  for (Argument& argument : old.args())
    argument.replaceAllUsesWith(exchange.load(builder, memory, argument.getArgNo()));
  for (ReturnInst* exit : all<ReturnInst>(function)) {
    builder.SetInsertPoint(exit);
    for (unsigned i = 0; i < old.getReturnType()->getNumContainedTypes(); ++i) {
      Value* member = FindInsertedValue(exit->getReturnValue(), i);
      exchange.store(builder, memory, exchange.result(i),
                     member ? member : builder.CreateExtractValue(exit->getReturnValue(), i));
    }
    builder.CreateRetVoid();
    exit->eraseFromParent();
  }
}

void pass_through_memory(Function& old, Function& function, const Exchange& exchange) {
  DenseMap<Function*, AllocaInst*> memories;  // by caller
  for (User* user : to_vector(old.users())) {
    auto* call = cast<CallInst>(user);
    AllocaInst*& memory = memories[call->getFunction()];
    if (!memory) memory = IRBuilder<>(&call->getFunction()->front().front()).CreateAlloca(exchange.type());
    IRBuilder<> builder(call);
    for (Use& argument : call->args()) exchange.store(builder, memory, argument.getOperandNo(), argument);
    builder.CreateCall(&function, memory);
    // The optimiser takes the struct apart again.
    Value* result = call->use_empty() ? nullptr : PoisonValue::get(call->getType());
    for (unsigned i = 0; result && i < call->getType()->getNumContainedTypes(); ++i)
      result = builder.CreateInsertValue(result, exchange.load(builder, memory, exchange.result(i)), i);
    if (result) call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

void call_through_memory(Module& module) {
  LLVMContext& context = module.getContext();
  auto* type = FunctionType::get(Type::getVoidTy(context), PointerType::getUnqual(context), false);
  for (Function* old : to_vector(make_pointer_range(module))) {
    if (!old->hasLocalLinkage() || is_made_compound(*old)) continue;
    const Exchange exchange(*old);
    Function* function = Function::Create(type, GlobalValue::InternalLinkage, "", module);
    take_through_memory(*old, *function, exchange);
    pass_through_memory(*old, *function, exchange);
    function->takeName(old);
    old->eraseFromParent();
  }
}

void take_addresses(Module& module) {
  const SmallVector<Constant*> variables(make_pointer_range(module.globals()));
  convertUsersOfConstantsToInstructions(variables);
  for (Constant* variable : variables) {
    DenseMap<Function*, Value*> addresses;
    for (Use* use : to_vector(make_pointer_range(variable->uses()))) {
      auto* user = dyn_cast<Instruction>(use->getUser());
      if (!user) continue;
      Value*& address = addresses[user->getFunction()];
      if (!address) address = new FreezeInst(variable, "", user->getFunction()->front().begin());
      use->set(address);
    }
  }
}

void copy_phis_that_others_read(Function& function) {
  for (PHINode* phi : all<PHINode>(function))
    for (Use& input : phi->incoming_values()) {
      auto* source = dyn_cast<PHINode>(whole_behind(input).value);
      if (source && input != phi && source->getParent() == phi->getParent())
        input.set(new FreezeInst(input, "", phi->getIncomingBlock(input)->getTerminator()->getIterator()));
    }
}

}  // namespace

void bring_to_plain_form(Module& module) {
  call_through_memory(module);
  for_each_function(module, [](Function& function) { EliminateUnreachableBlocks(function); });
  for_each_function(module, promote_variables);
  run_passes(module, "globaldce,function(early-cse,adce)");
  // No optimiser follows, and memory holds no poison.
  for (Function& function : module)
    if (!is_made_compound(function))
      for (FreezeInst* freeze : all<FreezeInst>(function)) replace(*freeze, freeze->getOperand(0));
  take_addresses(module);
  for_each_function(module, copy_phis_that_others_read);
}

}  // namespace tercel::cpu
