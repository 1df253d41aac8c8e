// The shapes of values in the cpu's waves.
#pragma once

#include "compiler/wave/shapes.h"
#include "devices/cpu/codegen/plan/lane_layout.h"

namespace tercel::cpu {

// The bytes from one lane's part of a private array to the next lane's.
uint64_t lane_distance(const llvm::AllocaInst& array, const llvm::DataLayout& layout);

Shapes find_shapes(llvm::Function& function, const LaneLayout& layout, const llvm::DataLayout& data_layout,
                   bool speculate = false);

}  // namespace tercel::cpu
