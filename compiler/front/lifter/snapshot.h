// Lifts a kernel from a snapshot of a GPU's memory.
#pragma once

#include "compiler/kernel_ir.h"
#include "compiler/support.h"
#include "core/program/compiler.h"

namespace tercel::lifter {

// The program has one kernel, and no image.
ProgramInfo describe_snapshot(const CodeSource& source);

// The kernel reaches global memory through the launch's page table.
Result<KernelIr> lift_snapshot(Context& context, const CodeSource& source);

}  // namespace tercel::lifter
