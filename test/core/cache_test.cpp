#include "core/cache.h"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>

namespace tercel {
namespace {

namespace fs = std::filesystem;

struct Folder : Pinned {
  Folder() { fs::create_directories(path); }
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
  fs::create_directory(folder.path / "0");
  std::ofstream(folder.path / "0/notes.txt") << "mine";
  DiskCache cache(folder.path, limit);
  for (uint64_t i = 0; i < 1000; ++i) cache.store(key_of(i), value_of(i));

  uint64_t total = 0;
  for (const fs::path& file : folder.files()) total += fs::file_size(file);
  CHECK(total <= limit);
  CHECK(total > limit / 2);
  CHECK(cache.load(key_of(999)) == value_of(999));
  CHECK(fs::exists(folder.path / "0/notes.txt"));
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
