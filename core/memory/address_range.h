// Ranges of the host's addresses with nothing behind them, into which devices map their pages.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// At `hint`, if that is free. munmap() gives the range back.
Result<std::byte*> reserve_range(size_t size, size_t alignment, std::byte* hint = nullptr);

// Removes what is mapped there, and keeps the addresses.
void vacate(std::byte* base, size_t size);

}  // namespace tercel
