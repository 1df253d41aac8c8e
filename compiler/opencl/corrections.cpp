#include "compiler/opencl/corrections.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/Regex.h>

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

Value* call_builtin(IRBuilder<>& ir, const Twine& name, Type* result, ArrayRef<Value*> arguments) {
  auto* type =
      FunctionType::get(result, to_vector(map_range(arguments, std::mem_fn(&Value::getType))), false);
  return ir.CreateCall(ir.GetInsertBlock()->getModule()->getOrInsertFunction(name.str(), type), arguments);
}

// The libraries clamp a signed integer to 16 bits, and round a short the wrong way. An integer that is not
// exact as a float is far past the largest half.
Value* round_integer_to_half(IRBuilder<>& ir, Function& builtin) {
  Value* x = builtin.getArg(0);
  return call_builtin(ir, builtin.getName().drop_back() + "f", builtin.getReturnType(),
                      ir.CreateSIToFP(x, x->getType()->getWithNewType(ir.getFloatTy())));
}

// In half precision they miss OpenCL's 2 ulp.
Value* compute_in_float(IRBuilder<>& ir, Function& builtin) {
  SmallVector<Value*> arguments;
  for (Argument& argument : builtin.args()) arguments.push_back(ir.CreateFPExt(&argument, ir.getFloatTy()));
  return ir.CreateFPTrunc(call_builtin(ir, builtin.getName().drop_back(2) + "32", ir.getFloatTy(), arguments),
                          ir.getHalfTy());
}

}  // namespace

bool define_in_place_of_library(Function& builtin) {
  const StringRef name = builtin.getName();
  const bool is_angle = name == "__ocml_atan2_f16" || name == "__ocml_atan2pi_f16";
  if (!is_angle && !(name.contains("convert_half") &&
                     Regex("^_Z[0-9]+convert_half[0-9]*_rt[npz](Dv[0-9]+_)?[sil]$").match(name)))
    return false;
  IRBuilder<> ir(BasicBlock::Create(builtin.getContext(), "", &builtin));
  ir.CreateRet(is_angle ? compute_in_float(ir, builtin) : round_integer_to_half(ir, builtin));
  builtin.setLinkage(GlobalValue::LinkOnceODRLinkage);
  return true;
}

void correct_device_libraries(Module& program) {
  if (Function* sine = program.getFunction("__ocml_sin_f16")) correct_half_sine(*sine);
  for (Function& function : program) correct_conversions(function);
}

}  // namespace tercel::opencl
