#include "devices/cpu/codegen/x86/dot_bytes.h"

#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/passes/passes.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Two letters follow, s or u, for whether each word's bytes have signs.
constexpr StringRef dot_prefix = "cpu.dot_bytes.";

struct ByteDot {
  static std::optional<ByteDot> of(CallInst& call) {
    auto argument = [&](unsigned index) { return call.getArgOperand(index); };
    auto is_set = [&](unsigned index) { return cast<ConstantInt>(argument(index))->isOne(); };
    switch (call.getIntrinsicID()) {
    case Intrinsic::amdgcn_sdot4:
      return ByteDot{argument(0), argument(1), argument(2), true, true, is_set(3)};
    case Intrinsic::amdgcn_udot4:
      return ByteDot{argument(0), argument(1), argument(2), false, false, is_set(3)};
    case Intrinsic::amdgcn_sudot4:
      return ByteDot{argument(1), argument(3), argument(4), is_set(0), is_set(2), is_set(5)};
    default: return std::nullopt;
    }
  }

  Value *a, *b, *sum;
  bool a_is_signed, b_is_signed, saturates;
};

// Each word's even or odd bytes, in 16 bits.
Value* widened_bytes(WaveBuilder& wave, Value* words, bool odd, bool is_signed) {
  const unsigned count = cast<FixedVectorType>(words->getType())->getNumElements();
  Value* halves = wave.CreateBitCast(words, FixedVectorType::get(wave.getInt16Ty(), 2 * count));
  if (!odd) halves = wave.CreateShl(halves, 8);
  return is_signed ? wave.CreateAShr(halves, 8) : wave.CreateLShr(halves, 8);
}

}  // namespace

void use_native_dots(Function& function) {
  for (CallInst* call : all<CallInst>(function)) {
    const std::optional<ByteDot> dot = ByteDot::of(*call);
    if (!dot || dot->saturates) continue;
    const std::string name =
        (dot_prefix + (dot->a_is_signed ? "s" : "u") + (dot->b_is_signed ? "s" : "u")).str();
    Type* word = call->getType();
    Function* callee = declare_query(*function.getParent(), name.c_str(), word, word, word, word);
    replace(*call, IRBuilder<>(call).CreateCall(callee, {dot->a, dot->b, dot->sum}));
  }
}

bool is_dot_of_bytes(const Value& value) {
  auto* call = dyn_cast<CallInst>(&value);
  return call && call->getCalledOperand()->getName().starts_with(dot_prefix);
}

Value* emit_dot_of_bytes(WaveBuilder& wave, const CallInst& call, Value* a, Value* b, Value* sum) {
  constexpr unsigned fewest_lanes = 4;
  auto* type = dyn_cast<FixedVectorType>(a->getType());
  if (!type) {
    auto spread = [&](Value* word) { return wave.CreateVectorSplat(fewest_lanes, word); };
    return wave.CreateExtractElement(emit_dot_of_bytes(wave, call, spread(a), spread(b), spread(sum)),
                                     uint64_t{0});
  }
  const unsigned count = type->getNumElements();
  if (count < fewest_lanes) {
    auto only = [&](Value* words) { return wave.CreateExtractElement(words, uint64_t{0}); };
    return wave.CreateVectorSplat(1, emit_dot_of_bytes(wave, call, only(a), only(b), only(sum)));
  }

  const StringRef signs = call.getCalledOperand()->getName().drop_front(dot_prefix.size());
  const unsigned lanes = std::clamp(wave.layout.simd.lanes, fewest_lanes, count);
  const Intrinsic::ID instruction = lanes == 16  ? Intrinsic::x86_avx512_pmaddw_d_512
                                    : lanes == 8 ? Intrinsic::x86_avx2_pmadd_wd
                                                 : Intrinsic::x86_sse2_pmadd_wd;
  for (bool odd : {false, true}) {
    Value* left = widened_bytes(wave, a, odd, signs[0] == 's');
    Value* right = widened_bytes(wave, b, odd, signs[1] == 's');
    Parts pieces;
    for (unsigned first = 0; first < 2 * count; first += 2 * lanes)
      pieces.push_back(wave.CreateIntrinsic(
          instruction, {wave.slice(left, first, 2 * lanes), wave.slice(right, first, 2 * lanes)}));
    sum = wave.CreateAdd(sum, wave.join(pieces));
  }
  return sum;
}

}  // namespace tercel::cpu
