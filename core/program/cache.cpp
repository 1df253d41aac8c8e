#include "core/program/cache.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/base/file_descriptor.h"
#include "core/base/log.h"
#include "core/base/write_file.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

// A store looks at one shard only, to keep its cost down.
constexpr unsigned shards = 16;
// How often a shard is trimmed, on average, while as many bytes as it may hold are stored.
constexpr uint64_t trims_per_fill = 256;
constexpr std::string_view extension = ".tercel";

// An entry is this checksum, then the value. It covers the key, so an entry is good under one name only.
using Checksum = std::array<uint64_t, 2>;

Checksum checksum_of(CacheKey key, Bytes value) { return key.add(value).digest(); }

Failure cannot(std::string_view verb, const fs::path& path) {
  return fail(errno == ENOENT ? Errc::not_found : Errc::system, "cannot {} {}: {}", verb, path.native(),
              std::generic_category().message(errno));
}

// Many systems give each user a group of the same name, and let it write to all that the user makes.
bool is_personal(gid_t id) {
  std::array<char, 4096> user_text{}, group_text{};
  passwd user{}, *has_user = nullptr;
  group it{}, *has_group = nullptr;
  getpwuid_r(geteuid(), &user, user_text.data(), user_text.size(), &has_user);
  getgrgid_r(id, &it, group_text.data(), group_text.size(), &has_group);
  return has_user && has_group && user.pw_gid == id && std::string_view(user.pw_name) == it.gr_name &&
         !*it.gr_mem;
}

// Opens `name` in `parent` if no other user can write to it, and else fails with invalid_argument. What is
// checked is what is open, so it cannot be swapped afterwards.
Result<Descriptor> open_own(int parent, const fs::path& name, int flags, const fs::path& whole_path) {
  Descriptor file(openat(parent, name.c_str(), flags | O_CLOEXEC));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status)) return cannot("open", whole_path);
  if (status.st_uid != geteuid())
    return fail(Errc::invalid_argument, "{} is another user's; set TERCEL_CACHE_DIR to a folder of your own",
                whole_path.native());
  if (status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && !is_personal(status.st_gid)))
    return fail(Errc::invalid_argument,
                "other users can write to {}; use chmod go-w, or set TERCEL_CACHE_DIR", whole_path.native());
  return file;
}

// The cache's own folder may be a link, and nothing in it may.
Result<Descriptor> open_shard(const fs::path& shard, bool create) {
  const fs::path folder = shard.parent_path();
  std::error_code error;
  if (create) fs::create_directories(folder.parent_path(), error);
  if (create) mkdir(folder.c_str(), S_IRWXU);
  const Descriptor top = TRY(open_own(AT_FDCWD, folder, O_PATH | O_DIRECTORY, folder));
  if (create) mkdirat(top.number(), shard.filename().c_str(), S_IRWXU);
  return open_own(top.number(), shard.filename(), O_PATH | O_DIRECTORY | O_NOFOLLOW, shard);
}

fs::path shard_in(const fs::path& folder, unsigned index) { return folder / fmt::format("{:x}", index); }

struct Entry {
  std::pair<time_t, long> used;
  uint64_t size;
  fs::path path;
};

// What a killed process left half written is among them, so it goes in its turn.
std::vector<Entry> entries_in(const fs::path& shard) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(shard, error); !error && file != end(file); file.increment(error)) {
    struct stat status{};
    // The folder is the user's choice, so it may hold files that are not ours.
    if (file->path().extension() == extension && lstat(file->path().c_str(), &status) == 0)
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         static_cast<uint64_t>(status.st_size),
                         file->path()});
  }
  return entries;
}

void trim(const fs::path& shard, uint64_t limit_bytes) {
  std::vector<Entry> entries = entries_in(shard);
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
    if (const char* value = std::getenv(variable); value && *value)
      return (fs::absolute(value, error) / rest / "").parent_path();
  }
  return {};
}

fs::path DiskCache::path_of(const CacheKey& key) const {
  auto [low, high] = key.digest();
  return folder_ / fmt::format("{:x}/{:016x}{:016x}{}", low % shards, high, low, extension);
}

std::optional<Blob> DiskCache::load(const CacheKey& key) const {
  if (folder_.empty()) return {};
  const fs::path path = path_of(key);
  const Result<Descriptor> shard = open_shard(path.parent_path(), false);
  if (!shard) return {};
  const Result<Descriptor> file =
      open_own(shard->number(), path.filename(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK, path);
  const uint64_t size = file ? file->size() : 0;
  if (size < sizeof(Checksum) || size > limit_bytes_ / shards) return {};

  Checksum checksum{};
  Blob value(size - sizeof checksum);
  iovec parts[] = {{&checksum, sizeof checksum}, {value.data(), value.size()}};
  if (readv(file->number(), parts, 2) != static_cast<ssize_t>(size) || checksum != checksum_of(key, value))
    return {};
  futimens(file->number(), nullptr);
  return value;
}

void DiskCache::store(const CacheKey& key, Bytes value) const {
  Checksum checksum = checksum_of(key, value);
  const uint64_t size = sizeof checksum + value.size(), shard_bytes = limit_bytes_ / shards;
  if (folder_.empty() || size > std::min(shard_bytes, file_size_limit())) return;
  const fs::path path = path_of(key);
  const Result<Descriptor> shard = open_shard(path.parent_path(), true);
  // A folder that is there but is not used would be a puzzle, so the user is told once.
  if (static std::atomic_flag told;
      !shard && shard.error().kind == Errc::invalid_argument && !told.test_and_set())
    log_error("the cache is off", shard.error().message);
  if (!shard) return;

  const int at = shard->number();
  const std::string temporary = fmt::format("new-{:08x}{}", arc4random(), extension);
  const Descriptor file(
      openat(at, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.number() < 0) return;
  iovec parts[] = {{&checksum, sizeof checksum}, {const_cast<std::byte*>(value.data()), value.size()}};
  if (writev(file.number(), parts, 2) != static_cast<ssize_t>(size) ||
      renameat(at, temporary.c_str(), at, path.filename().c_str()))
    unlinkat(at, temporary.c_str(), 0);
  // Trimming lists the whole shard, so the checksum draws lots for it, with odds that grow with the size.
  if (checksum[0] % divide_up(shard_bytes, trims_per_fill) < size) trim(path.parent_path(), shard_bytes);
}

Status check_cache(const fs::path& folder) {
  for (unsigned index = 0; index < shards; ++index)
    if (auto shard = open_shard(shard_in(folder, index), false);
        !shard && shard.error().kind != Errc::not_found)
      return Failure(shard.error());
  fs::path nearest = folder;
  while (access(nearest.c_str(), F_OK) && nearest.has_relative_path()) nearest = nearest.parent_path();
  if (access(nearest.c_str(), W_OK)) return cannot("write to", nearest);
  return {};
}

CacheUsage measure_cache(const fs::path& folder) {
  CacheUsage usage;
  for (unsigned index = 0; index < shards; ++index)
    for (const Entry& entry : entries_in(shard_in(folder, index))) {
      ++usage.entries;
      usage.bytes += entry.size;
    }
  return usage;
}

Result<CacheUsage> clear_cache(const fs::path& folder) {
  const CacheUsage usage = measure_cache(folder);
  for (unsigned index = 0; index < shards; ++index)
    for (const Entry& entry : entries_in(shard_in(folder, index)))
      if (unlink(entry.path.c_str()) && errno != ENOENT) return cannot("remove", entry.path);
  return usage;
}

}  // namespace tercel
