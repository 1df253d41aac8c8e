// Code objects for a linked program. Both kinds hold the program's bitcode in .llvmbc.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/support.h"

namespace tercel::linking {

Blob write_bitcode(const llvm::Module& module);

// A relocatable code object with true metadata and empty kernels, which costs little to make.
Result<Blob> make_outline(Context& context, const llvm::Module& program, std::string_view arch);

// `arch` is a target id here and in generate_code().
Status optimise(llvm::Module& program, std::string_view arch);

// Optimises the program and writes a relocatable code object that holds `bitcode`, or assembly if that is
// empty.
Result<Blob> generate_code(Context& context, llvm::Module& program, std::string_view arch, Bytes bitcode,
                           std::string_view mark = {});

// The linked code object, with optimised machine code, that an outline stands for.
Result<Blob> fill_outline(Bytes outline);

// The same from a linked program's bitcode. `mark` goes into a section of its own.
Result<Blob> make_code_object(Bytes bitcode, std::string_view arch, std::string_view mark = {});

}  // namespace tercel::linking
