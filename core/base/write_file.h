// Writes a file that the user has named.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// Replaces the file whole, or leaves it as it was. It keeps its permissions, and a symbolic link to it stays.
// What is no file of its own, such as a pipe or /dev/stdout, is added to.
Status write_file(const std::string& path, Bytes bytes);

// Fails as write_file() would for want of a folder or of permission, and changes nothing.
Status check_writable(const std::string& path);

// The size at which a write to a file would end the process.
uint64_t file_size_limit();

}  // namespace tercel
