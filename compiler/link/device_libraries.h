// AMD's device libraries, which hold OpenCL's and HIP's built-in functions.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/support.h"
#include "core/formats/target.h"

namespace tercel::linking {

// Leaves the kernels and the variables visible, and drops the functions that no kernel uses.
void internalise(llvm::Module& program);

// Links in the functions that `program` needs, set up for `target` and the program's maths flags. What the
// libraries lack stays undefined.
Status link_device_libraries(Context& context, llvm::Module& program, const Target& target);

// The same, then internalises. Fails if anything stays undefined.
Status link_whole(Context& context, llvm::Module& program, const Target& target);

}  // namespace tercel::linking
