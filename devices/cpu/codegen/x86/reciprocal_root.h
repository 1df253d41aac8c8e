// Reciprocal square roots from AVX-512's estimate, which is several times quicker than a root and a division.
// Its bits are the same on every processor, and in uniform and varying code.
#pragma once

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

// Replaces each reciprocal root of a float or double with an estimate, refined to within 0.6 ulp.
void estimate_reciprocal_roots(llvm::Function& function);

bool is_root_estimate(const llvm::Value& value);

// Of a scalar or a vector.
llvm::Value* emit_root_estimate(WaveBuilder& wave, llvm::Value* x);

}  // namespace tercel::cpu
