// The first step in choosing a layout: what a kernel's promise and its groups allow. It knows no costs.
#pragma once

#include "compiler/wave/promise.h"
#include "devices/cpu/codegen/plan/groups.h"
#include "devices/cpu/codegen/plan/lane_layout.h"

namespace tercel::cpu {

struct LegalLayouts {
  // Never empty. Of those with the same axes and padding, the first has the usual width: two registers if
  // work-items may be regrouped, and otherwise the kernel's own wave size.
  llvm::SmallVector<LaneLayout> layouts;

  // The orders that waves may run in; see LaneLayout.
  bool may_sweep = false, may_speculate = false, may_take_turns = false;
};

LegalLayouts legal_layouts(const KernelIr& kernel, const Promise& promise, const Groups& groups, Simd simd);

// The kernel's own waves, with nothing assumed. That is always legal.
LaneLayout quick_layout(const KernelIr& kernel, const Groups& groups, Simd simd);

}  // namespace tercel::cpu
