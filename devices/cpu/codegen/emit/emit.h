// The wave code for each kind of instruction.
#pragma once

#include "devices/cpu/codegen/emit/wave.h"

namespace tercel::cpu {

// arithmetic.cpp: instructions that only compute.
bool is_arithmetic(const llvm::Instruction& instruction);
Parts emit_uniform(Wave& wave, llvm::Instruction& instruction);
Parts emit_varying(Wave& wave, llvm::Instruction& instruction);
// On given operands, all scalars or all vectors. No input is undefined or traps.
Parts emit_operation(Wave& wave, llvm::Instruction& instruction, llvm::ArrayRef<Parts> operands,
                     bool is_wide);

// strided.cpp: the bases of a strided instruction, and its guard.
WaveValue emit_strided(Wave& wave, llvm::Instruction& instruction);

// memory.cpp
WaveValue emit_alloca(Wave& wave, llvm::AllocaInst& array);
// Asks for the memory that lies `ahead` of the pointer, if its lanes are neighbours.
void emit_prefetch(Wave& wave, llvm::Value* pointer, int64_t ahead);
WaveValue emit_load(Wave& wave, llvm::LoadInst& load);
void emit_store(Wave& wave, llvm::StoreInst& store);

// atomics.cpp: fences, read-modify-writes, and atomic loads and stores.
WaveValue emit_atomic(Wave& wave, llvm::Instruction& instruction);

// primitives.cpp: ids, exchanges between lanes, and calls to the run time. Empty if the call is none of them.
std::optional<WaveValue> emit_primitive(Wave& wave, llvm::CallInst& call);

}  // namespace tercel::cpu
