#include "core/memory/address_range.h"

#include <sys/mman.h>

namespace tercel {
namespace {

constexpr int reservation_flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

Result<std::byte*> reserve_range(size_t size, size_t alignment, std::byte* hint) {
  if (hint && mmap(hint, size, PROT_NONE, reservation_flags | MAP_FIXED_NOREPLACE, -1, 0) == hint)
    return hint;
  size_t padded = 0;
  void* start = __builtin_add_overflow(size, alignment, &padded)
                    ? MAP_FAILED
                    : mmap(nullptr, padded, PROT_NONE, reservation_flags, -1, 0);
  if (start == MAP_FAILED) return fail(Errc::out_of_memory, "cannot reserve {} bytes of addresses", size);
  size_t lead = -reinterpret_cast<uintptr_t>(start) % alignment;
  std::byte* base = static_cast<std::byte*>(start) + lead;
  munmap(start, lead);
  munmap(base + size, alignment - lead);
  return base;
}

void vacate(std::byte* base, size_t size) {
  std::ignore = mmap(base, size, PROT_NONE, reservation_flags | MAP_FIXED, -1, 0);
}

}  // namespace tercel
