#include "devices/cpu/codegen/emit/compound.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/arithmetic.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

constexpr const char* compound_attribute = "cpu-compound";

// A shorter one costs less as instructions, some of which it may share with its neighbours.
constexpr unsigned min_compound_size = 5;

// A helper takes no more.
constexpr unsigned max_passed_parts = 5;

// A flag chooses what the operation does. Other constants would only make more kinds of it.
bool is_flag(Value* part) { return isa<Constant>(part) && part->getType()->isIntOrIntVectorTy(1); }

Function* define_compound(WaveBuilder& caller, CallInst& call, ArrayRef<Parts> operands,
                          ArrayRef<Value*> passed) {
  SmallVector<Type*> results;
  for (Type* part : part_types(call.getType(), caller.source_layout)) results.push_back(caller.wide(part));
  auto* type =
      FunctionType::get(StructType::get(call.getContext(), results),
                        to_vector(map_range(passed, [](Value* it) { return it->getType(); })), false);
  Function* compound = Function::Create(type, GlobalValue::InternalLinkage, "compound", call.getModule());
  compound->addFnAttr(compound_attribute);
  compound->setDoesNotAccessMemory();
  compound->setDoesNotThrow();
  compound->setWillReturn();

  WaveBuilder wave(*compound, caller.layout, caller.source_layout);
  SmallVector<Parts, 3> inside(operands);
  Argument* next = compound->arg_begin();
  for (Parts& parts : inside)
    for (Value*& part : parts)
      if (!is_flag(part)) part = next++;
  Parts result = emit_operation(wave, call, inside, /*is_wide=*/true);
  wave.CreateAggregateRet(result.data(), result.size());
  return compound;
}

}  // namespace

bool is_compound(const Function& builtin) {
  return builtin.size() == 1 && builtin.front().size() > min_compound_size &&
         all_of(drop_end(builtin.front()), [](const Instruction& it) {
           return is_arithmetic(it) &&
                  none_of(inputs(it), [](const Value* input) { return input->getType()->isPointerTy(); });
         });
}

bool is_made_compound(const Function& function) { return function.hasFnAttribute(compound_attribute); }

Parts Compounds::emit(WaveBuilder& wave, CallInst& call, ArrayRef<Parts> operands) {
  Parts key{call.getCalledOperand()}, passed;
  for (const Parts& parts : operands)
    for (Value* part : parts) {
      key.push_back(is_flag(part) ? part : nullptr);
      if (!is_flag(part)) passed.push_back(part);
    }
  if (passed.size() > max_passed_parts) return emit_operation(wave, call, operands, /*is_wide=*/true);

  Function*& compound = made_[key];
  if (!compound) compound = define_compound(wave, call, operands, passed);
  Value* results = wave.CreateCall(compound, passed);
  Parts parts;
  for (unsigned i = 0; i < results->getType()->getStructNumElements(); ++i)
    parts.push_back(wave.CreateExtractValue(results, i));
  return parts;
}

}  // namespace tercel::cpu
