#include "core/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>

namespace tercel {
namespace {

namespace fs = std::filesystem;

// A store looks at one shard only, to keep its cost down.
constexpr unsigned shards = 16;
// How often a shard is trimmed, on average, while as many bytes as it may hold are stored.
constexpr uint64_t trims_per_fill = 256;
constexpr std::string_view extension = ".tercel";

struct File : Pinned {
  explicit File(int descriptor) : descriptor(descriptor) {}
  ~File() {
    if (descriptor >= 0) close(descriptor);
  }
  const int descriptor;
};

// An entry is this checksum, then the value. It covers the key, so an entry is good under one name only.
using Checksum = std::array<uint64_t, 2>;

Checksum checksum_of(CacheKey key, Bytes value) { return key.add(value).digest(); }

void trim(const fs::path& shard, uint64_t limit_bytes) {
  struct Entry {
    std::pair<time_t, long> used;
    uint64_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(shard, error); !error && file != end(file); file.increment(error)) {
    struct stat status{};
    // The folder is the user's choice, so it may hold files that are not ours.
    if (file->path().extension() == extension && stat(file->path().c_str(), &status) == 0)
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         static_cast<uint64_t>(status.st_size),
                         file->path()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > limit_bytes) unlink(entry.path.c_str());
  }
}

}  // namespace

CacheKey& CacheKey::add(Bytes field) {
  XXH128_hash_t hash = XXH3_128bits(field.data(), field.size());
  uint64_t chain[] = {digest_[0], digest_[1], hash.low64, hash.high64};
  hash = XXH3_128bits(chain, sizeof chain);
  digest_ = {hash.low64, hash.high64};
  return *this;
}

fs::path DiskCache::default_folder() {
  for (auto [variable, rest] :
       {std::pair{"TERCEL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "tercel"}, {"HOME", ".cache/tercel"}}) {
    std::error_code error;
    if (const char* value = std::getenv(variable); value && *value) return fs::absolute(value, error) / rest;
  }
  return {};
}

fs::path DiskCache::path_of(const CacheKey& key) const {
  auto [low, high] = key.digest();
  return folder_ / fmt::format("{:x}/{:016x}{:016x}{}", low % shards, high, low, extension);
}

std::optional<Blob> DiskCache::load(const CacheKey& key) const {
  if (folder_.empty()) return {};
  File file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.descriptor, &status) || status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
    return {};
  auto size = static_cast<uint64_t>(status.st_size);
  if (size < sizeof(Checksum) || size > limit_bytes_) return {};

  Checksum checksum{};
  Blob value(size - sizeof checksum);
  iovec parts[] = {{&checksum, sizeof checksum}, {value.data(), value.size()}};
  if (readv(file.descriptor, parts, 2) != status.st_size || checksum != checksum_of(key, value)) return {};
  futimens(file.descriptor, nullptr);
  return value;
}

void DiskCache::store(const CacheKey& key, Bytes value) const {
  Checksum checksum = checksum_of(key, value);
  uint64_t size = sizeof checksum + value.size();
  if (folder_.empty() || size > limit_bytes_ / shards) return;
  fs::path path = path_of(key);
  std::error_code error;
  fs::create_directories(path.parent_path(), error);

  std::string temporary = path.parent_path() / fmt::format("new-XXXXXX{}", extension);
  File file(mkostemps(temporary.data(), extension.size(), O_CLOEXEC));
  if (file.descriptor < 0) return;
  iovec parts[] = {{&checksum, sizeof checksum}, {const_cast<std::byte*>(value.data()), value.size()}};
  if (writev(file.descriptor, parts, 2) != static_cast<ssize_t>(size) ||
      rename(temporary.c_str(), path.c_str()))
    unlink(temporary.c_str());
  // Trimming lists the whole shard, so the checksum draws lots for it, with odds that grow with the size.
  const uint64_t shard_bytes = limit_bytes_ / shards;
  if (checksum[0] % divide_up(shard_bytes, trims_per_fill) < size) trim(path.parent_path(), shard_bytes);
}

}  // namespace tercel
