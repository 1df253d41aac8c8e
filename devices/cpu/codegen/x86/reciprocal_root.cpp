#include "devices/cpu/codegen/x86/reciprocal_root.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/passes/passes.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

constexpr const char *float_estimate = "cpu.root_estimate.f32", *double_estimate = "cpu.root_estimate.f64";

// With e = 1 - x y², the root is y (1 + e/2 + 3e²/8 + ...). The estimate y makes |e| at most 2^-13.
Value* refined_estimate(IRBuilder<>& ir, Value* x) {
  Type* type = x->getType();
  auto constant = [&](double value) { return ConstantFP::get(type, value); };
  const char* estimate = type->isDoubleTy() ? double_estimate : float_estimate;
  Value* y = ir.CreateCall(declare_query(*ir.GetInsertBlock()->getModule(), estimate, type, type), x);
  Value* minus_root = ir.CreateFNeg(ir.CreateFMul(x, y));
  Value* lost = ir.CreateFMA(x, y, minus_root);
  Value* e = ir.CreateFMA(ir.CreateFNeg(lost), y, ir.CreateFMA(minus_root, y, constant(1)));
  Value* series = constant(0.5);
  if (type->isDoubleTy()) {
    series = constant(35.0 / 128);
    for (double term : {5.0 / 16, 3.0 / 8, 0.5}) series = ir.CreateFMA(series, e, constant(term));
  }
  // The estimate is right for zeros and infinity.
  return ir.CreateSelect(ir.CreateFCmpORD(e, e), ir.CreateFMA(ir.CreateFMul(y, series), e, y), y);
}

}  // namespace

void estimate_reciprocal_roots(Function& function) {
  for (CallInst* call : all<CallInst>(function)) {
    const bool is_root = call->getIntrinsicID() == Intrinsic::amdgcn_rsq ||
                         calls(*call, "__ocml_rsqrt_f32") || calls(*call, "__ocml_rsqrt_f64");
    if (!is_root || !(call->getType()->isFloatTy() || call->getType()->isDoubleTy())) continue;
    IRBuilder<> ir(call);
    replace(*call, refined_estimate(ir, call->getArgOperand(0)));
  }
}

bool is_root_estimate(const Value& value) {
  return calls(value, float_estimate) || calls(value, double_estimate);
}

Value* emit_root_estimate(WaveBuilder& wave, Value* x) {
  auto* type = dyn_cast<FixedVectorType>(x->getType());
  if (!type)
    return wave.CreateExtractElement(emit_root_estimate(wave, wave.CreateVectorSplat(1, x)), uint64_t{0});

  const unsigned width = 512 / type->getScalarSizeInBits(), lanes = std::min(type->getNumElements(), width);
  const auto instruction =
      width == 16 ? Intrinsic::x86_avx512_rsqrt14_ps_512 : Intrinsic::x86_avx512_rsqrt14_pd_512;
  Parts pieces;
  for (unsigned first = 0; first < type->getNumElements(); first += lanes) {
    Value* piece = wave.CreateShuffleVector(x, createSequentialMask(first, lanes, width - lanes));
    piece =
        wave.CreateIntrinsic(instruction, {piece, piece, Constant::getAllOnesValue(wave.getIntNTy(width))});
    pieces.push_back(wave.slice(piece, 0, lanes));
  }
  return wave.join(pieces);
}

}  // namespace tercel::cpu
