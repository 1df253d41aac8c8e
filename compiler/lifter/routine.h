// Lifts the control flow of one kernel or function.
#pragma once

#include "compiler/lifter/decoder.h"
#include "compiler/lifter/machine.h"

namespace tercel::lifter {

// A function takes and returns the registers that AMD's calling convention uses.
llvm::Function* declare_routine(llvm::Module& module, uint64_t address);

// Until their targets are known, calls go to this, with the callee's address in the image before the rest.
inline constexpr const char* unresolved_call = "lifter.call";

// Sets the machine's state from a function's parameters.
void receive_arguments(Machine& machine, llvm::Function& function);

// Continues from the machine's present state with the listing's code, and finishes the function.
Status lift_routine(Machine& machine, const Listing& listing, uint64_t entry);

}  // namespace tercel::lifter
