// The second step in choosing a layout: what each legal one would cost. docs/tuning.md explains the entries.
#pragma once

#include "devices/cpu/codegen/plan/groups.h"
#include "devices/cpu/codegen/plan/lane_layout.h"
#include "devices/cpu/codegen/plan/work.h"

namespace tercel::cpu {

// The estimated cycles for one work-item. `simd` is what the machine has, whatever the layout uses of
// it.
double score(const LaneLayout& layout, const Work& work, const Groups& groups, Simd simd);

}  // namespace tercel::cpu
