#include "compiler/front/lifter/rows/rounding.h"

namespace tercel::lifter {

using llvm::Value;

namespace {

F64 negated(F64 a) { return F64(ir().CreateFNeg(a.value)); }

}  // namespace

Value* round_directed(Kind kind, Rounding rounding, F64 value, F64 error) {
  Value* nearest = convert(value.value, F64::kind, kind);
  F64 kept(convert(nearest, kind, F64::kind));
  F64 lost = choose(equal(value, kept), error, value - kept);

  Value* bits = ir().CreateBitCast(nearest, ir().getIntNTy(kind.bits));
  Bool negative(ir().CreateIsNeg(bits)), too_low = F64(0) < lost, too_high = lost < 0;
  Bool too_large = choose(negative, too_low, too_high);
  Bool moves = rounding == Rounding::up ? too_low : rounding == Rounding::down ? too_high : too_large;
  I64 step = choose(moves, choose(too_large, I64(-1), 1), 0);
  return ir().CreateBitCast(ir().CreateAdd(bits, ir().CreateTrunc(step.value, bits->getType())),
                            nearest->getType());
}

Value* add_directed(Kind kind, Rounding rounding, F64 a, F64 b) {
  // So an exact zero comes out negative.
  if (rounding == Rounding::down)
    return ir().CreateFNeg(add_directed(kind, Rounding::up, negated(a), negated(b)));
  Bool swaps = call<F64>(llvm::Intrinsic::fabs, a) < call<F64>(llvm::Intrinsic::fabs, b);
  F64 sum = a + b;
  return round_directed(kind, rounding, sum, choose(swaps, a, b) - (sum - choose(swaps, b, a)));
}

F64 exact_product(Kind kind, F64 a, F64 b) {
  if (kind.bits == 64) ir().refuse("it has a known meaning only when rounding to nearest");
  return a * b;
}

}  // namespace tercel::lifter
