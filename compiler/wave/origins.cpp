// It is the upper half of an address that is followed, since programs also take offsets from the lower one.

#include "compiler/wave/origins.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/launch_place.h"
#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

// A value that is no part of an argument's address, and one that has not been reached yet.
constexpr ObjectNumber no_object = 1, unreached = 2;
// A static variable's number is its own address in the compiler, which is far above these.
constexpr ObjectNumber image_object = 3, first_argument = 4;

// Of a value that is one or the other.
ObjectNumber either(ObjectNumber a, ObjectNumber b) {
  if (a == unreached || a == b) return b;
  return b == unreached ? a : unknown_object;
}

// Of a sum.
ObjectNumber both(ObjectNumber a, ObjectNumber b) {
  if (a == no_object) return b;
  return b == no_object ? a : unknown_object;
}

// The load whose bits a vector has, or null. The optimiser may have cast them on each of several paths.
LoadInst* load_behind(Value* vector, unsigned depth = 0) {
  constexpr unsigned max_depth = 3;
  if (auto* cast = dyn_cast<BitCastInst>(vector)) return load_behind(cast->getOperand(0), depth);
  auto* phi = dyn_cast<PHINode>(vector);
  if (!phi || depth == max_depth) return dyn_cast<LoadInst>(vector);
  auto loads = map_range(phi->incoming_values(), [&](Value* it) { return load_behind(it, depth + 1); });
  return all_equal(to_vector(loads)) ? *loads.begin() : nullptr;
}

}  // namespace

Origins::Origins(const KernelIr& kernel, Function& function, bool arguments_apart) : kernel_(kernel) {
  if (!arguments_apart) return;
  const ReversePostOrderTraversal order(&function);
  for (bool changed = true; std::exchange(changed, false);)
    for (BasicBlock* block : order)
      for (Instruction& instruction : *block) {
        const ObjectNumber before = held_by(&instruction), after = either(before, infer(instruction));
        held_[&instruction] = after;
        changed |= after != before;
      }
}

ObjectNumber Origins::of(const Value* address) const {
  if (auto* variable = dyn_cast<GlobalVariable>(getUnderlyingObject(address));
      variable && variable->getAddressSpace() == local_as)
    return variable->isDeclaration() ? unknown_object : reinterpret_cast<uintptr_t>(variable);
  const ObjectNumber object = held_.empty() ? unknown_object : held_by(address);
  return object < image_object ? unknown_object : object;
}

ObjectNumber Origins::held_by(const Value* value) const {
  if (isa<Instruction>(value)) return held_.lookup_or(value, unreached);
  if (auto* variable = dyn_cast<GlobalVariable>(value))
    return image_offset(*variable) ? image_object : no_object;
  auto* expression = dyn_cast<ConstantExpr>(value);
  return expression ? held_by(expression->getOperand(0)) : no_object;
}

// For a part of what the load gives.
ObjectNumber Origins::loaded(LoadInst& load, uint64_t skip, uint64_t bytes) const {
  const auto places = launch_places(load.getPointerOperand(), kernel_);
  if (places.size() != 1 || places[0].in_packet) return no_object;
  const uint64_t first = places[0].offset + skip;
  ObjectNumber object = no_object;
  for (auto [index, argument] : enumerate(kernel_.info.arguments))
    if (argument.kind == "global_buffer" && argument.offset + 4 - first < bytes)
      object = both(object, first_argument + index);
  return object;
}

ObjectNumber Origins::infer(Instruction& instruction) const {
  auto operand = [&](unsigned index) { return held_by(instruction.getOperand(index)); };
  auto bytes_in = [&](Value* it) { return instruction.getDataLayout().getTypeStoreSize(it->getType()); };
  if (auto* load = dyn_cast<LoadInst>(&instruction)) return loaded(*load, 0, bytes_in(load));

  Value* source = nullptr;
  uint64_t index = 0;
  if (match(&instruction, m_ExtractElt(m_Value(source), m_ConstantInt(index)))) {
    if (LoadInst* load = load_behind(source))
      return loaded(*load, index * bytes_in(&instruction), bytes_in(&instruction));
  }
  if (isa<PHINode, SelectInst>(instruction)) {
    // A constant is what a register held before it got the address.
    ObjectNumber object = unreached;
    for (Value* input : drop_begin(instruction.operand_values(), isa<SelectInst>(instruction)))
      if (!isa<ConstantData>(input)) object = either(object, held_by(input));
    return object == unreached ? no_object : object;
  }
  if (match(&instruction, m_Trunc(m_LShr(m_Value(), m_SpecificInt(32))))) return operand(0);
  if (isa<CmpInst, TruncInst>(instruction) || instruction.mayReadOrWriteMemory()) return no_object;

  ObjectNumber sum = no_object;
  for (Value* input : inputs(instruction)) sum = both(sum, held_by(input));
  if (sum == no_object) return sum;
  const APInt* mask = nullptr;
  // Masks align an address, or take the 48 bits of one that a buffer's descriptor has.
  if (match(&instruction, m_And(m_Value(), m_APInt(mask))))
    return mask->lshr(mask->getBitWidth() == 64 ? 32 : 0).countr_one() >= 16 ? sum : unknown_object;
  const bool keeps_address = isa<CastInst, FreezeInst, GetElementPtrInst>(instruction) ||
                             match(&instruction, m_AddLike(m_Value(), m_Value())) ||
                             match(&instruction, m_Shift(m_Value(), m_SpecificInt(32))) ||
                             (instruction.getOpcode() == Instruction::Sub && operand(1) == no_object);
  return keeps_address ? sum : unknown_object;
}

}  // namespace tercel
