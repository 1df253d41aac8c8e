// Program text and build options, as people type and save them.
#pragma once

#include <string>

#include "api/cl/entry.h"

namespace tercel::cl {

std::string_view without_byte_order_mark(std::string_view text);

// Splits at blanks, and honours quotes and backslashes, as a POSIX shell does. Nothing is expanded, and no
// other character is special. An open quote fails with `code`.
Result<std::vector<std::string>> split_options(std::string_view text, cl_int code);

}  // namespace tercel::cl
