// The wave code for instructions that only compute.
#pragma once

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

bool is_arithmetic(const llvm::Instruction& instruction);

// On given operands, all scalars or all vectors. No input is undefined or traps.
Parts emit_operation(WaveBuilder& wave, llvm::Instruction& instruction, llvm::ArrayRef<Parts> operands,
                     bool is_wide);

}  // namespace tercel::cpu
