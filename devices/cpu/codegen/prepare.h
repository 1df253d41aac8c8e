// The cpu's own passes over kernel IR, before it is vectorized.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel_ir.h"
#include "core/error.h"
#include "devices/cpu/abi.h"

namespace tercel::cpu {

// What the passes leave for the vectorizer, besides lane operations and work-item ids.
inline constexpr const char* context_function = "cpu.context";  // i64 (): the GroupContext
inline constexpr const char* runtime_function = "cpu.runtime";  // i64 (i32): calls the field at this offset
inline constexpr const char* host_call_function = "cpu.host_call";  // <2 x i64> (i32, 8 x i64), for each lane

// Marks an alloca that holds all lanes, and has one address for the wave.
inline constexpr const char* interleave_metadata = "cpu.interleave";

// Before optimisation: replaces the device libraries' host call, which posts a packet and spins, with a call.
void call_host_directly(llvm::Module& module);

// Marks the group's and grid's widths as multiples of `unit`, which often proves that an index cannot wrap.
void assume_row_unit(KernelIr& kernel, unsigned unit);

// Interleaves the lanes of each private array whose address goes nowhere, so that equal indices are adjacent.
void interleave_private_arrays(llvm::Function& function, unsigned lanes);

// Turns the kernel's state, its variables' addresses, barriers, sleeps and traps into uses of the
// GroupContext.
Status lower_state(KernelIr& kernel);

}  // namespace tercel::cpu
