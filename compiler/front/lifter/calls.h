// Lifts a kernel and the functions that it reaches, whatever registers they use.
#pragma once

#include "compiler/front/lifter/decode/call_graph.h"
#include "compiler/front/lifter/machine.h"

namespace tercel::lifter {

// `kernel` has the state in which a wave starts. Returns KernelIr::has_function_pointers.
Result<bool> lift_with_callees(Machine& kernel, uint64_t entry, const Image& image, CallGraph& graph);

// Removes the arguments and results that never have an effect. Unlike LLVM's passes, it sees through cycles:
// a register that a recursive function only merges and hands back is dead.
void prune_registers(llvm::Module& module);

}  // namespace tercel::lifter
