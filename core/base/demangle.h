// Symbols in messages.
#pragma once

#include <string>

namespace tercel {

// A name as its author wrote it.
std::string demangled(const std::string& symbol);

}  // namespace tercel
