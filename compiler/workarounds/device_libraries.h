#pragma once

#include <llvm/IR/Module.h>

namespace tercel::linking {

// Gives a body to a declared built-in that the libraries get wrong, and says whether it is one.
bool define_in_place_of_library(llvm::Function& builtin);

// Makes the linked sampling functions repeat and mirror a coordinate exactly as OpenCL does.
void correct_sampling(llvm::Module& program);

// Mends the faults of ROCm 5.2's device libraries in a program that is about to become gfx code. Other
// devices replace those functions as they expand built-ins.
void correct_device_libraries(llvm::Module& program);

}  // namespace tercel::linking
