// The output of `tercel run --trace`.
#pragma once

#include "core/base/error.h"

namespace tercel {

// Writes a journal in the Trace Event format, and prints a summary of its kernels on standard error.
Status write_timeline(const std::string& journal, const std::string& path);

}  // namespace tercel
