// The functions of the device libraries that call the host. They spend their time waiting, so their speed
// does not matter, and the time to compile them does.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

namespace tercel {

bool is_cold_function(llvm::StringRef symbol);

// Before inlining: marks as cold those that are too long to have a copy at each call.
void keep_cold_functions_apart(llvm::Module& module);

}  // namespace tercel
