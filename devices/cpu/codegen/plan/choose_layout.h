// Chooses how a kernel's work-items are spread over lanes: of the legal layouts, the one with the lowest
// score.
#pragma once

#include "devices/cpu/codegen/plan/apply_layout.h"
#include "devices/cpu/codegen/plan/legal_layouts.h"

namespace tercel::cpu {

// The kernel has been through normalize_loops(), and is not changed.
LayoutPlan choose_layout(const KernelIr& kernel, const Promise& promise, const Groups& groups, Simd simd);

}  // namespace tercel::cpu
