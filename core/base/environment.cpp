#include "core/base/environment.h"

#include <dlfcn.h>

#include <cctype>
#include <cstdlib>
#include <fstream>

namespace tercel {

std::string keyword(std::string_view text) {
  std::string word;
  for (unsigned char c : text)
    if (!std::isspace(c)) word += static_cast<char>(std::tolower(c));
  return word;
}

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  return keyword(value ? value : "");
}

const std::filesystem::path& library_folder() {
  static const auto* const folder = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&library_folder), &library);
    return new std::filesystem::path(std::filesystem::weakly_canonical(library.dli_fname).parent_path());
  }();
  return *folder;
}

std::string toolchain_path(std::string_view path) {
  static const auto* const root = [] {
    std::filesystem::path copies = library_folder() / "toolchain";
    return new std::string(std::filesystem::exists(copies) ? copies.native() : "");
  }();
  return *root + std::string(path);
}

Result<Blob> read_file(const std::filesystem::path& path) {
  std::error_code error;
  uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return fail(Errc::not_found, "cannot read {}: {}", path.string(), error.message());
  Blob bytes(size);
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    return fail(Errc::system, "cannot read {}: {}", path.string(), std::generic_category().message(errno));
  return bytes;
}

}  // namespace tercel
