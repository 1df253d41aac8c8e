// Arithmetic that only AMD's hardware has, or that other code generators turn into library calls.
#pragma once

#include <llvm/IR/Module.h>

#include "core/base/error.h"

namespace tercel {

// Replaces each such operation, on scalars or vectors, with plain IR in line; what is left, every target has
// an instruction for. So it does with calls to those functions of the device libraries that only make up for
// AMD's instructions. Lane operations and state are not touched. It may add one constant table, and it brings
// a loop for frem and powi only. Optimisation can make new such operations, so call it before and after.
//
// An operation whose function of the library `stays_whole` becomes a call to that instead.
using BuiltinTest = bool (*)(const llvm::Function&);
Status expand_builtins(llvm::Module& module, BuiltinTest stays_whole = nullptr);

// Whether this is such a function.
bool is_whole_builtin(const llvm::Function& function);

// Puts those in line that do not stay whole any longer.
void inline_builtins(llvm::Module& module, BuiltinTest stays_whole = nullptr);

// Gives fptosi and fptoui the results of AMD's hardware where LLVM leaves them undefined: they saturate at 32
// bits or more, and NaN becomes 0. Call it once, after optimisation.
void saturate_conversions(llvm::Function& function);

}  // namespace tercel
