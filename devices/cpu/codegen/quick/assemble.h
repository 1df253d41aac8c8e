// The quick back end. It takes a small fraction of the time of LLVM's, and its code is a few times slower.
//
// Every value lives in memory, and every instruction becomes a call to a helper that does that one operation.
// LLVM compiles each helper once, so an instruction means the same here as in optimised code.
#pragma once

#include "devices/cpu/codegen/x86/link.h"
#include "devices/cpu/codegen/x86/machine.h"

namespace tercel::cpu {

// Consumes the output of vectorize().
Result<Piece> assemble_quickly(llvm::Module& module, const Machine& machine);

}  // namespace tercel::cpu
