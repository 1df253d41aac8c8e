// Where embedded bitcode, which is saved before the optimiser and the back end run, needs their help.
#pragma once

#include "compiler/kernel_ir.h"
#include "core/base/error.h"

namespace tercel::bitcode {

// The metadata omits the hidden arguments if the optimiser worked out from the kernel's attributes all that
// it needs of them. The bitcode still reads them, so it gets constants that agree with those attributes.
void supply_omitted_arguments(KernelIr& kernel);

// Builds each buffer's descriptor as the back end would. Releases of LLVM disagree on the intrinsic's types,
// so this comes before the module is verified. Fails on pointers into buffers, which only the back end knows.
Status build_buffer_descriptors(llvm::Module& module);

}  // namespace tercel::bitcode
