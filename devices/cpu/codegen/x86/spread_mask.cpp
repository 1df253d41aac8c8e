#include "devices/cpu/codegen/x86/spread_mask.h"

#include <llvm/IR/IntrinsicsX86.h>

namespace tercel::cpu {

using namespace llvm;

Parts spread_mask(WaveBuilder& wave, unsigned row, int64_t step, unsigned count, unsigned length) {
  const unsigned lanes = wave.layout.row_lanes, distance = std::abs(step);
  const unsigned elements = distance * (lanes - 1) + count, lanes_in_word = 64 / distance;
  auto field = [&](Value* bits, unsigned first, unsigned size) {
    return wave.CreateTrunc(wave.CreateLShr(bits, first), wave.getIntNTy(size));
  };
  Value* active = field(wave.bits(wave.mask), row * lanes, lanes);
  if (step < 0) active = wave.CreateUnaryIntrinsic(Intrinsic::bitreverse, active);
  active = wave.CreateZExt(active, wave.getInt64Ty());

  uint64_t starts = 0;
  for (unsigned lane = 0; lane < lanes_in_word; ++lane) starts |= uint64_t{1} << lane * distance;
  Value* bits = wave.getIntN(alignTo(elements, length), 0);
  for (uint64_t first = 0; first < lanes; first += lanes_in_word) {
    Value* word = wave.CreateIntrinsic(Intrinsic::x86_bmi_pdep_64, {},
                                       {wave.CreateLShr(active, first), wave.getInt64(starts)});
    word = wave.CreateMul(word, wave.getInt64(maskTrailingOnes<uint64_t>(count)));
    bits =
        wave.CreateOr(bits, wave.CreateShl(wave.CreateZExtOrTrunc(word, bits->getType()), first * distance));
  }

  Parts masks;
  for (unsigned first = 0; first < elements; first += length)
    masks.push_back(
        wave.CreateBitCast(field(bits, first, length), FixedVectorType::get(wave.getInt1Ty(), length)));
  return masks;
}

}  // namespace tercel::cpu
