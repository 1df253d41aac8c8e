// What the checker knows of the heaps of all cpu devices. Thread-safe.
#pragma once

#include <optional>
#include <span>

#include "core/base/types.h"

namespace tercel::cpu {

struct CheckedBlock {
  uint64_t base, size;
  bool is_freed = false;
};

// `region` is the block with its margins.
void remember_block(std::span<std::byte> region, const std::byte* base, size_t size);

// Takes over the region's mapping. Its addresses stay unused until many later blocks have been freed.
void quarantine(std::span<std::byte> region);

// The block whose region holds the address.
std::optional<CheckedBlock> find_block(uint64_t address);

}  // namespace tercel::cpu
