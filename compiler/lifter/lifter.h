// The front end for gfx machine code.
#pragma once

#include "compiler/container/code_object.h"
#include "compiler/kernel_ir.h"
#include "compiler/support.h"

namespace tercel::lifter {

// Completes the object's ProgramInfo with its variables and its image, which is the ELF file's segments.
Result<ProgramInfo> describe(const CodeObject& object);

// Lifts the kernel and all that it can call. An instruction with no known meaning fails it, with the
// instruction's text and address.
Result<KernelIr> lift_kernel(Context& context, const CodeObject& object, std::string_view name);

}  // namespace tercel::lifter
