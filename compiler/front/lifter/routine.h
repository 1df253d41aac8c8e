// Lifts the control flow of one kernel, function or piece of inline assembly.
#pragma once

#include "compiler/front/lifter/decode/decoder.h"
#include "compiler/front/lifter/machine.h"
#include "compiler/kernel_ir.h"

namespace tercel::lifter {

// Lifts an instruction that leaves the listing: a call, a return or the end of the wave.
using Departure = llvm::function_ref<void(const Decoded&)>;

// Continues from the machine's present state with the listing's code, and finishes the function.
Status lift_routine(Machine& machine, const Listing& listing, Departure depart);

// For instructions within a kernel from bitcode.
Result<Environment> bitcode_environment(const KernelIr& kernel, llvm::StringRef target);

}  // namespace tercel::lifter
