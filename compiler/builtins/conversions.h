// Conversions from floating point to integers that saturate and turn NaN into 0.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tercel {

// The value of a call to llvm.fptosi.sat, llvm.fptoui.sat or OpenCL's convert_T_sat, or null for another
// call. x86 runs the intrinsics one lane at a time. The device libraries miss NaN, and halves too large for a
// short.
llvm::Value* expand_saturating_conversion(llvm::CallInst& call);

}  // namespace tercel
