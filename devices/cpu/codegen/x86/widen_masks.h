// Masks for processors that have no registers for them.
#pragma once

#include <llvm/IR/Function.h>

#include "devices/cpu/codegen/plan/lane_layout.h"

namespace tercel::cpu {

// Keeps masks in full-width vectors, as processors without mask registers use them. Left alone, LLVM packs
// them into bytes between blocks. Run it last: the optimiser would undo it.
void widen_masks(llvm::Function& function, const Simd& simd);

}  // namespace tercel::cpu
