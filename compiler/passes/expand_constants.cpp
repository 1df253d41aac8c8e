#include "compiler/passes/passes.h"

namespace tercel {
namespace {

using namespace llvm;

bool holds_address(Constant* constant) {
  if (isa<ConstantAggregate>(constant))
    return any_of(constant->operands(), [](Value* part) { return holds_address(cast<Constant>(part)); });
  return isa<ConstantExpr, GlobalVariable, ConstantPointerNull>(constant);
}

Value* expand(Constant* constant, IRBuilder<>& builder, PointerMap map) {
  if (!holds_address(constant)) return constant;
  if (isa<GlobalVariable, ConstantPointerNull>(constant)) {
    Value* pointer = map(builder, *constant);
    return pointer ? pointer : constant;
  }
  if (auto* expression = dyn_cast<ConstantExpr>(constant)) {
    Instruction* instruction = expression->getAsInstruction();
    for (Use& use : instruction->operands()) use.set(expand(cast<Constant>(use.get()), builder, map));
    return builder.Insert(instruction);
  }
  Value* whole = PoisonValue::get(constant->getType());
  for (auto [index, part] : enumerate(constant->operand_values())) {
    Value* value = expand(cast<Constant>(part), builder, map);
    whole = isa<ConstantVector>(constant) ? static_cast<Value*>(builder.Insert(InsertElementInst::Create(
                                                whole, value, builder.getInt32(index))))
                                          : builder.Insert(InsertValueInst::Create(whole, value, index));
  }
  return whole;
}

}  // namespace

void expand_constants(Function& function, PointerMap map) {
  for (Instruction* user : all<Instruction>(function))
    for (Use& use : user->operands()) {
      auto* constant = dyn_cast<Constant>(use.get());
      if (!constant || !holds_address(constant)) continue;
      auto* phi = dyn_cast<PHINode>(user);
      IRBuilder<> builder(phi ? phi->getIncomingBlock(use)->getTerminator() : user);
      Value* value = expand(constant, builder, map);
      phi ? phi->setIncomingValueForBlock(builder.GetInsertBlock(), value) : use.set(value);
    }
}

}  // namespace tercel
