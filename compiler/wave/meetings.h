// A wave makes its memory accesses in order, each for all its lanes at once. A *meeting* is a place where a
// kernel may rely on that: one lane's access after it must follow another's before it, with no barrier
// between.
#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/kernel_ir.h"
#include "compiler/wave/launch_facts.h"
#include "compiler/wave/shapes.h"

namespace tercel {

bool uses_group_memory(llvm::Module& module);

// The shapes that hold across a whole group, and so in waves of any width. The function has been through
// normalize_loops().
Shapes group_shapes(llvm::Function& function, const LaunchFacts& facts);

// The instructions that have a meeting before them. With no `shapes`, any function will do, and no access is
// known to stay in its lane's own place.
llvm::SmallVector<llvm::Instruction*> find_meetings(const KernelIr& kernel, llvm::Function& function,
                                                    const LaunchFacts& facts,
                                                    llvm::function_ref<const Shapes&()> shapes = nullptr);

// Whether the fence is part of a barrier, which orders the group's accesses by itself.
bool belongs_to_barrier(const llvm::FenceInst& fence);

}  // namespace tercel
