#pragma once

#include <llvm/IR/Module.h>

namespace tercel::opencl {

// Mends the faults of ROCm 5.2's device libraries in a program that is about to become gfx code. Other
// devices replace those functions as they expand built-ins.
void correct_device_libraries(llvm::Module& program);

}  // namespace tercel::opencl
