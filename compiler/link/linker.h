#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::linking {

// Runs ld.lld on objects and linker scripts.
Result<Blob> link_objects(llvm::ArrayRef<Bytes> inputs,
                          llvm::ArrayRef<std::string> options = {"-shared", "--no-undefined"});

}  // namespace tercel::linking
