// Writes a file that the user has named.
#pragma once

#include <fstream>

#include "core/error.h"
#include "core/types.h"

namespace tercel {

inline Status write_file(const std::string& path, Bytes bytes) {
  if (std::ofstream(path, std::ios::binary).write(text_of(bytes).begin(), std::ssize(bytes)).flush())
    return {};
  return fail(Errc::system, "cannot write {}: {}", path, std::generic_category().message(errno));
}

}  // namespace tercel
