#include "core/program/cache.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <fstream>

#include "core/base/file_descriptor.h"
#include "test/catch.h"

// These two stand in for the C library's, to bring about what a test has no right to.
static bool is_another_user = false;
static void (*in_mid_write)() = nullptr;

uid_t geteuid() noexcept { return syscall(SYS_geteuid) + is_another_user; }

ssize_t writev(int file, const iovec* parts, int count) {
  const ssize_t written = syscall(SYS_writev, file, parts, in_mid_write ? 1 : count);
  if (in_mid_write) in_mid_write();
  return written;
}

namespace tercel {
namespace {

namespace fs = std::filesystem;

struct Folder : Pinned {
  Folder() { fs::create_directory(path), fs::permissions(path, fs::perms::owner_all); }
  ~Folder() { fs::remove_all(path); }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path))
      if (entry.is_regular_file()) found.push_back(entry.path());
    return found;
  }

  const fs::path path = fs::temp_directory_path() / ("tercel-cache-test-" + std::to_string(getpid()));
};

CacheKey key_of(uint64_t number) { return CacheKey().add(number); }
Blob value_of(uint64_t number) { return Blob(1000, static_cast<std::byte>(number)); }

TEST_CASE("a cache key tells apart fields that only join to the same text") {
  CHECK(CacheKey().add("ab").add("c").digest() != CacheKey().add("a").add("bc").digest());
  CHECK(CacheKey().add("a").add("").digest() != CacheKey().add("a").digest());
  CHECK(CacheKey().add("a").add("b").digest() != CacheKey().add("b").add("a").digest());
}

TEST_CASE("the cache returns an entry only as it was stored") {
  Folder folder;
  DiskCache cache(folder.path);
  cache.store(key_of(1), value_of(1));
  REQUIRE(DiskCache(folder.path).load(key_of(1)) == value_of(1));
  CHECK(!cache.load(key_of(2)));
  fs::path entry = folder.files().at(0);

  SECTION("a changed byte") { std::fstream(entry).seekp(500).put('x'); }
  SECTION("cut short") { fs::resize_file(entry, 600); }
  SECTION("emptied") { fs::resize_file(entry, 0); }
  SECTION("writable by others") { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); }
  SECTION("a link to itself elsewhere") {
    fs::rename(entry, folder.path / "elsewhere");
    fs::create_symlink(folder.path / "elsewhere", entry);
  }
  SECTION("replaced by another key's") {
    fs::remove(entry);
    cache.store(key_of(2), value_of(2));
    fs::rename(folder.files().at(0), entry);
  }
  CHECK(!cache.load(key_of(1)));
  cache.store(key_of(1), value_of(1));
  CHECK(cache.load(key_of(1)) == value_of(1));
}

TEST_CASE("the cache stays within its limit, and leaves other files alone") {
  constexpr uint64_t limit = 160'000;
  Folder folder;
  fs::create_directory(folder.path / "0", folder.path);
  std::ofstream(folder.path / "0/notes.txt") << "mine";
  DiskCache cache(folder.path, limit);
  for (uint64_t i = 0; i < 1000; ++i) cache.store(key_of(i), value_of(i));

  uint64_t total = 0;
  for (const fs::path& file : folder.files()) total += fs::file_size(file);
  CHECK(total <= limit);
  CHECK(total > limit / 2);
  CHECK(cache.load(key_of(999)) == value_of(999));
  CHECK(measure_cache(folder.path).bytes == total - 4);
  CHECK(clear_cache(folder.path));
  CHECK(folder.files() == std::vector{folder.path / "0/notes.txt"});
}

TEST_CASE("the cache does not use a folder that another user can write") {
  Folder folder;
  DiskCache cache(folder.path);
  cache.store(key_of(1), value_of(1));
  const fs::path shard = folder.files().at(0).parent_path();
  REQUIRE(check_cache(folder.path));

  SECTION("its own") { fs::permissions(folder.path, fs::perms::all | fs::perms::sticky_bit); }
  SECTION("a shard") { fs::permissions(shard, fs::perms::all); }
  SECTION("one that is theirs") { is_another_user = true; }
  const bool loads = cache.load(key_of(1)).has_value(), is_usable = check_cache(folder.path).has_value();
  fs::remove(folder.files().at(0));
  cache.store(key_of(1), value_of(1));
  is_another_user = false;
  CHECK((!loads && !is_usable && folder.files().empty()));
}

TEST_CASE("a shared file opens for the same user only") {
  const Descriptor file = Descriptor::create(8).value();
  is_another_user = true;
  const Result<Descriptor> theirs = Descriptor::open(file.name());
  is_another_user = false;
  CHECK((!theirs && Descriptor::open(file.name())));
}

TEST_CASE("a write that is cut short leaves the cache sound") {
  Folder folder;
  DiskCache cache(folder.path);
  cache.store(key_of(1), value_of(1));
  const bool is_killed = GENERATE(false, true);  // or else the disk is full
  const pid_t child = fork();
  if (child == 0) {
    in_mid_write = [] {};
    if (is_killed) in_mid_write = [] { raise(SIGKILL); };
    for (uint64_t i : {1, 2}) cache.store(key_of(i), value_of(i));
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(status == (is_killed ? SIGKILL : 0));
  CHECK(cache.load(key_of(1)) == value_of(1));
  CHECK(!cache.load(key_of(2)));
  CHECK(clear_cache(folder.path).value().entries == 1U + is_killed);
  CHECK(folder.files().empty());
}

TEST_CASE("sixteen processes store, load, trim and clear at once") {
  Folder folder;
  std::array<pid_t, 16> children{};
  for (pid_t& child : children) {
    child = fork();
    if (child != 0) continue;
    DiskCache cache(folder.path / "made by all", 50'000);
    int hits = 0;
    for (uint64_t i = 0; i < 300; ++i) {
      cache.store(key_of(i % 100), value_of(i % 100));
      const std::optional<Blob> value = cache.load(key_of(i % 100));
      hits += value.has_value();
      if ((value && value != value_of(i % 100)) || (i == 150 && !clear_cache(folder.path / "made by all")))
        _exit(1);
    }
    _exit(hits == 0);
  }
  for (int status = -1; pid_t child : children) CHECK((waitpid(child, &status, 0) == child && status == 0));
}

TEST_CASE("a cache that cannot be written always misses") {
  for (const char* folder : {"", "/dev/null/cache"}) {
    DiskCache cache(folder);
    cache.store(key_of(1), value_of(1));
    CHECK(!cache.load(key_of(1)));
  }
}

}  // namespace
}  // namespace tercel
