// `tercel cache`: shows or clears the cache of compiled code.

#include "core/program/cache.h"
#include "tools/commands.h"

namespace tercel {
namespace {

double mebibytes(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

Status show(const std::filesystem::path& folder) {
  const CacheUsage usage = measure_cache(folder);
  fmt::print("Folder   {}\nEntries  {}\nSize     {:.1f} MiB of {:.0f} MiB\n", folder.native(), usage.entries,
             mebibytes(usage.bytes), mebibytes(DiskCache::default_limit_bytes));
  std::fflush(stdout);
  return check_cache(folder);
}

Status empty(const std::filesystem::path& folder) {
  const CacheUsage removed = TRY(clear_cache(folder));
  fmt::print("Removed {} {} ({:.1f} MiB) from {}\n", removed.entries,
             removed.entries == 1 ? "entry" : "entries", mebibytes(removed.bytes), folder.native());
  return {};
}

}  // namespace

Result<std::filesystem::path> cache_folder() {
  std::filesystem::path folder = DiskCache::default_folder();
  if (folder.empty()) return fail(Errc::not_found, "there is no cache: set HOME or TERCEL_CACHE_DIR");
  return folder;
}

int cache(bool clear) {
  const Result<std::filesystem::path> folder = cache_folder();
  const Status status = !folder ? Failure(folder.error()) : clear ? empty(*folder) : show(*folder);
  if (!status) fmt::print(stderr, "tercel: {}\n", status.error().message);
  return status ? 0 : 1;
}

}  // namespace tercel
