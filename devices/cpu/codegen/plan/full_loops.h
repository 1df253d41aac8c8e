// A mask makes some accesses much slower, and most waves have all their lanes.
#pragma once

#include "compiler/kernel_ir.h"
#include "devices/cpu/codegen/plan/lane_layout.h"

namespace tercel::cpu {

// Gives the loops that gain by it a second copy, with no masks, for waves that enter with all their lanes.
void copy_loops_for_full_waves(KernelIr& kernel, LaneLayout layout);

}  // namespace tercel::cpu
