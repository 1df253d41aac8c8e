// What the process's surroundings say: variables, files and the place of the installation.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// A keyword as people type it: without blanks, and in lower case.
std::string keyword(std::string_view text);

// An environment variable as a keyword; empty if it is unset.
std::string setting(const char* variable);

// The folder that holds libtercel.so and all of Tercel's other libraries.
const std::filesystem::path& library_folder();

// A file or folder of LLVM or of AMD's device libraries, given its path on the machine that built Tercel. A
// bundle has its own copy.
std::string toolchain_path(std::string_view path);

Result<Blob> read_file(const std::filesystem::path& path);

}  // namespace tercel
