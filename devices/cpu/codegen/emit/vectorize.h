// Whole-function vectorization.
#pragma once

#include <llvm/Target/TargetMachine.h>

#include "compiler/kernel_ir.h"
#include "core/base/error.h"
#include "devices/cpu/codegen/plan/lane_layout.h"

namespace tercel::cpu {

inline constexpr const char* entry_name = "entry";

// Replaces the module's functions, which have been through lower_state() and normalize_loops(), with x86
// functions for a whole wave and a KernelEntry. Fails, naming it, if an operation has no meaning here.
//
// A layout that speculates gets the kernel twice. The first copy is for a full wave whose strides all hold up
// to its first write, so tests of an index are scalar branches. Any other wave starts again in the second.
Status vectorize(KernelIr& kernel, const LaneLayout& layout, const llvm::TargetMachine& machine);

}  // namespace tercel::cpu
