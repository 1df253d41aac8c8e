// Anonymous virtual memory, which costs nothing until it is touched.
#pragma once

#include <sys/mman.h>

#include <system_error>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

inline constexpr size_t page_bytes = 4096;

struct Unmap {
  size_t size = 0;
  void operator()(std::byte* base) const { munmap(base, size); }
};

using Mapping = std::unique_ptr<std::byte[], Unmap>;

inline Result<Mapping> map_memory(size_t size, int flags = 0) {
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (base == MAP_FAILED)
    return fail(Errc::out_of_memory, "cannot map {} bytes: {}", size, std::generic_category().message(errno));
  return Mapping(static_cast<std::byte*>(base), {size});
}

}  // namespace tercel
