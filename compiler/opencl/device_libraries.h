// AMD's device libraries, which hold OpenCL's built-in functions.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/support.h"
#include "core/target.h"

namespace tercel::opencl {

// Links in the functions that `program` needs, set up for `target` and the program's maths flags. What the
// libraries lack stays undefined.
Status link_device_libraries(Context& context, llvm::Module& program, const Target& target);

}  // namespace tercel::opencl
