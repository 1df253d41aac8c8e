// Program text and build options, as people type and save them.
#pragma once

#include <string>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

std::string_view without_byte_order_mark(std::string_view text);

// Splits at blanks, and honours quotes and backslashes, as a POSIX shell does. Nothing is expanded, and no
// other character is special. An open quote fails.
Result<std::vector<std::string>> split_options(std::string_view text);

}  // namespace tercel
