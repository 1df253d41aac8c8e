// Lifts the control flow of one kernel or function.
#pragma once

#include "compiler/lifter/decoder.h"
#include "compiler/lifter/machine.h"

namespace tercel::lifter {

// A function takes the private memory, EXEC's shadow and every register, and returns all but the first.
llvm::FunctionType* routine_type(llvm::LLVMContext& context, const Environment& environment);

// Until their targets are known, calls go to this, with the callee's address in the image before the rest.
inline constexpr const char* unresolved_call = "lifter.call";

// Sets the machine's state from a function's parameters.
void receive_state(Machine& machine, llvm::Function& function);

// Continues from the machine's present state with the listing's code, and finishes the function.
Status lift_routine(Machine& machine, const Listing& listing, uint64_t entry);

}  // namespace tercel::lifter
