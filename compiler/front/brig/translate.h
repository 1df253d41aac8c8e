// Turns a program into IR, an instruction at a time.
#pragma once

#include "compiler/front/brig/program.h"

namespace tercel::brig {

// Defines in `output` the global variables, the kernels and all that those reach.
void translate(Program& program, llvm::Module& output, unsigned wave_size);

}  // namespace tercel::brig
