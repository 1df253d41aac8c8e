// The disk cache as a whole, for the command that shows and clears it.
#pragma once

#include "core/base/error.h"
#include "core/program/cache.h"

namespace tercel {

struct CacheUsage {
  uint64_t entries = 0, bytes = 0;
};

// Why a DiskCache could not use this folder. One that is missing, but can be made, is fine.
Status check_cache(const std::filesystem::path& folder);

CacheUsage measure_cache(const std::filesystem::path& folder);

// Removes the entries and nothing else, and says what they came to. Programs may be running.
Result<CacheUsage> clear_cache(const std::filesystem::path& folder);

}  // namespace tercel
