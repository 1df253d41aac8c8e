// The text of one printf call from a kernel: C's conversions and OpenCL's vectors.
#pragma once

#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/base/types.h"

namespace tercel {

// One of OpenCL's printf calls.
struct PrintfFormat {
  std::vector<uint32_t> argument_bytes;
  size_t record_bytes = sizeof(uint32_t);
  std::string text;
};

// By their ids, from the entries of a code object's amdhsa.printf.
std::map<uint32_t, PrintfFormat> parse_formats(std::span<const std::string> entries);

// HIP's formats under -mprintf-kind=buffered, by their hashes, from the same entries, which they point into.
std::map<uint64_t, std::string_view> parse_hashed_formats(std::span<const std::string> entries);

// Takes one of HIP's arguments from `rest`: a word of 8 bytes, or a string that is padded to whole words.
std::optional<Bytes> take_padded(Bytes& rest, bool is_string);

// Takes a format that is passed as such a string.
std::string_view take_format(Bytes& rest);

// Gives the bytes of the call's next argument, or nothing after the last. For a string they are its
// characters.
using NextArgument = std::function<std::optional<Bytes>(bool is_string)>;

// A conversion that is malformed, has no argument or is wider than 65,536 comes out as it was written.
std::string format_printf(std::string_view format, const NextArgument& next);

// Writes and flushes `text` so that no other thread's output comes inside it.
void write_whole(std::FILE* stream, std::string_view text);

}  // namespace tercel
