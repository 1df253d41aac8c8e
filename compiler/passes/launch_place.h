// Finds the reads of a launch's packet and arguments, also where machine code has made integers of the
// addresses.
#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/kernel_ir.h"

namespace tercel {

struct LaunchPlace {
  bool in_packet;  // or else in the kernarg segment
  uint64_t offset;

  bool operator==(const LaunchPlace&) const = default;
};

// Each place that `address` may be. Empty if it may be anywhere else.
llvm::SmallVector<LaunchPlace, 2> launch_places(llvm::Value* address, const KernelIr& kernel);

// Where the geometry is, for one dimension. The hidden arguments have it from code object version 5 on.
struct GeometryPlaces {
  GeometryPlaces(const KernelIr& kernel, unsigned dimension);

  LaunchPlace grid, group;
  std::optional<LaunchPlace> hidden_count, hidden_group, hidden_remainder;
};

// The device libraries find a group's size as min(grid - id * whole, whole). This makes it `whole`.
void assume_no_partial_group(llvm::LoadInst& grid);

}  // namespace tercel
