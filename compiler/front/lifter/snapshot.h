// Lifts a kernel from a snapshot of a GPU's memory.
#pragma once

#include "compiler/kernel_ir.h"
#include "compiler/support.h"
#include "core/program/compiler.h"

namespace tercel::lifter {

// The program has one kernel, and no image.
ProgramInfo describe_snapshot(const CodeSource& source);

Result<KernelIr> lift_snapshot(Context& context, const CodeSource& source);

// Sends each access to global memory through the launch's page table, if the module is from a snapshot. A
// generator calls this once built-ins and copies have been expanded.
void translate_addresses(llvm::Module& module);

}  // namespace tercel::lifter
