// Code objects for a linked program. Both kinds hold the program's bitcode in .llvmbc.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/support.h"

namespace tercel::opencl {

Blob write_bitcode(const llvm::Module& module);

// A relocatable code object with true metadata and empty kernels, which costs little to make.
Result<Blob> make_outline(Context& context, const llvm::Module& program, std::string_view arch);

// A relocatable code object as a linked one.
Result<Blob> link_object(Bytes object);

// The linked code object, with optimised machine code, that an outline stands for.
Result<Blob> fill_outline(Bytes outline);

// The same from a linked program's bitcode. `mark` goes into a section of its own.
Result<Blob> make_code_object(Bytes bitcode, std::string_view arch, std::string_view mark = {});

}  // namespace tercel::opencl
