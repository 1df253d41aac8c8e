// LLVM's NVPTX back end.
#pragma once

#include <llvm/Target/TargetMachine.h>

#include "core/base/error.h"

namespace tercel::cuda {

// `code_target` is the card's architecture and the driver's CUDA version, as in "sm_90 13000". The machine
// has the newest architecture and PTX version that both they and LLVM know.
Result<std::unique_ptr<llvm::TargetMachine>> create_machine(std::string_view code_target);

void optimize_for(llvm::TargetMachine& machine, llvm::Module& module);

Result<std::string> emit_ptx(llvm::TargetMachine& machine, llvm::Module& module);

}  // namespace tercel::cuda
