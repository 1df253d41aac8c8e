// The text of one printf call from a kernel: C's conversions and OpenCL's vectors.
#pragma once

#include <cstdio>
#include <functional>
#include <optional>
#include <string>

#include "core/types.h"

namespace tercel {

// Gives the bytes of the call's next argument, or nothing after the last. For a string they are its
// characters.
using NextArgument = std::function<std::optional<Bytes>(bool is_string)>;

// A conversion that is malformed, has no argument or is wider than 65,536 comes out as it was written.
std::string format_printf(std::string_view format, const NextArgument& next);

// Writes and flushes `text` so that no other thread's output comes inside it.
void write_whole(std::FILE* stream, std::string_view text);

}  // namespace tercel
