#include "compiler/opencl/corrections.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/builtins/conversions.h"

namespace tercel::opencl {
namespace {

using namespace llvm;

// It gives NaN for the finite values, and not for the others.
void correct_half_sine(Function& sine) {
  using namespace PatternMatch;
  for (Instruction& instruction : instructions(sine)) {
    Instruction* test = nullptr;
    if (match(&instruction, m_Select(m_LogicalAnd(m_Value(), m_Instruction(test)), m_NaN(), m_Value())) &&
        match(test, m_Intrinsic<Intrinsic::amdgcn_class>(m_Value(), m_SpecificInt(fcFinite))))
      test->setOperand(1, ConstantInt::get(test->getOperand(1)->getType(), fcNan | fcInf));
  }
}

// The libraries' convert_T_sat is wrong for NaN and for a large half.
void correct_conversions(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call || call->getIntrinsicID() != Intrinsic::not_intrinsic) continue;
    if (Value* converted = expand_saturating_conversion(*call)) {
      call->replaceAllUsesWith(converted);
      call->eraseFromParent();
    }
  }
}

}  // namespace

void correct_device_libraries(Module& program) {
  if (Function* sine = program.getFunction("__ocml_sin_f16")) correct_half_sine(*sine);
  for (Function& function : program) correct_conversions(function);
}

}  // namespace tercel::opencl
