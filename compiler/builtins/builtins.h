// Arithmetic that only AMD's hardware has, or that other code generators turn into library calls.
#pragma once

#include <llvm/IR/Module.h>

#include "core/error.h"

namespace tercel {

// Replaces each such intrinsic, on scalars or vectors, with plain IR or a call to an internal always-inline
// function. What is left, every target has an instruction for. Lane operations and state are not touched.
Status expand_builtins(llvm::Module& module);

}  // namespace tercel
