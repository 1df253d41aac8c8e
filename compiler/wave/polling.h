// Loops that wait for another wave, or for the host, by reading memory again and again.
#pragma once

#include <llvm/IR/Function.h>

namespace tercel {

// For machine code: moves wait counts out of loops that only read and do not poll. Returns whether there is
// more to optimise.
bool hoist_wait_counts(llvm::Function& function);

// Makes each loop that may be waiting sleep between its iterations, and marks the accesses that it watches.
// The function is reducible.
void mark_polling(llvm::Function& function);

bool is_poll(const llvm::Instruction& access);

}  // namespace tercel
