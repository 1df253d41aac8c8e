// The accesses of quick code: one call for each, to a loop over the active lanes. A full wave whose addresses
// turn out to be one, or neighbours, takes a short cut.
#pragma once

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

// A lane's address is base + index * scale. The indices are signed.
struct LanePlaces {
  llvm::Value *base, *indices;
  uint64_t scale;
};

// Loads `count` adjacent elements for each lane.
Parts load_in_lane_loop(WaveBuilder& wave, LanePlaces places, llvm::Type* element, unsigned count);

// Stores one. Of lanes with the same address, the highest wins.
void store_in_lane_loop(WaveBuilder& wave, LanePlaces places, llvm::Value* vector);

// Whether this is such a call. Its callee is only declared.
bool is_lane_loop(const llvm::Instruction& instruction);

// Whether the argument is a constant of the loop.
bool is_built_into_lane_loop(const llvm::Use& argument);

// Emits the loop, in a function that takes the addresses of the call's result, if any, and of its other
// arguments.
void define_lane_loop(const llvm::CallInst& call, llvm::IRBuilder<>& builder);

}  // namespace tercel::cpu
