// The disk cache of compiler results. It is disposable: whatever goes wrong with it is a miss.
#pragma once

#include <filesystem>
#include <optional>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// A 128-bit digest of a sequence of fields.
class CacheKey {
 public:
  CacheKey& add(Bytes field);
  CacheKey& add(std::string_view field) { return add(bytes_of(field)); }
  CacheKey& add(uint64_t field) { return add(std::as_bytes(std::span(&field, 1))); }
  CacheKey& add(const CacheKey& field) { return add(std::as_bytes(std::span(field.digest_))); }

  const std::array<uint64_t, 2>& digest() const { return digest_; }

 private:
  std::array<uint64_t, 2> digest_{};
};

// Safe for any number of threads and processes. It returns only entries that are whole and that no other user
// could have written, and drops the least recently used ones to stay within its limit.
class DiskCache {
 public:
  static constexpr uint64_t default_limit_bytes = uint64_t{1} << 30;

  // TERCEL_CACHE_DIR, else tercel/ in the user's cache folder. Empty if there is neither.
  static std::filesystem::path default_folder();

  explicit DiskCache(std::filesystem::path folder = default_folder(),
                     uint64_t limit_bytes = default_limit_bytes)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  std::optional<Blob> load(const CacheKey& key) const;
  void store(const CacheKey& key, Bytes value) const;

 private:
  std::filesystem::path path_of(const CacheKey& key) const;

  std::filesystem::path folder_;
  uint64_t limit_bytes_;
};

// The cache as a whole, for the command that shows and clears it.

struct CacheUsage {
  uint64_t entries = 0, bytes = 0;
};

// Why a DiskCache could not use this folder. One that is missing, but can be made, is fine.
Status check_cache(const std::filesystem::path& folder);

CacheUsage measure_cache(const std::filesystem::path& folder);

// Removes the entries and nothing else, and says what they came to. Programs may be running.
Result<CacheUsage> clear_cache(const std::filesystem::path& folder);

}  // namespace tercel
