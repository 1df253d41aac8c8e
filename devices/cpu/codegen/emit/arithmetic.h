// The wave code for instructions that only compute.
#pragma once

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

bool is_arithmetic(const llvm::Instruction& instruction);

// Whether it is such an instruction, and calls a function that is no intrinsic.
bool is_arithmetic_call(const llvm::Instruction& instruction);

// A constant's parts, as scalars.
Parts parts_of(llvm::Constant* constant, const llvm::DataLayout& layout);

// Whether an operand is a scalar even when the others are vectors.
bool stays_scalar(const llvm::Use& input);

// On given operands, all scalars or all vectors. No input is undefined or traps.
Parts emit_operation(WaveBuilder& wave, llvm::Instruction& instruction, llvm::ArrayRef<Parts> operands,
                     bool is_wide);

}  // namespace tercel::cpu
