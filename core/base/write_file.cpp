#include "core/base/write_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/file_descriptor.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // as Linux follows

// All steps give 0 or an errno.
int outcome_of(int result) { return result < 0 ? errno : 0; }

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// A link in /proc stands for a file that someone has open, who would not see a new file of the same name.
bool is_in_proc(const fs::path& path) {
  struct statfs system{};
  return statfs(folder_of(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Where a name leads. The last link may point to nothing yet.
struct Destination {
  explicit Destination(const std::string& name)
      : path(name), missing(outcome_of(stat(name.c_str(), &status))) {
    std::error_code error;
    for (int links = 0; links < max_links && fs::is_symlink(path, error) && !is_in_proc(path); ++links)
      path = path.parent_path() / fs::read_symlink(path, error);
  }

  bool is_stream() const { return !missing && (!S_ISREG(status.st_mode) || is_in_proc(path)); }

  int check() const {
    if (path.empty() || (missing && missing != ENOENT)) return missing;
    if (!missing && S_ISDIR(status.st_mode)) return EISDIR;
    return outcome_of(faccessat(AT_FDCWD, (missing ? folder_of(path) : path).c_str(), W_OK, AT_EACCESS));
  }

  fs::path path;
  struct stat status{};
  int missing;  // the errno that says why there is no status
};

int write_all(const Descriptor& file, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes = bytes.subspan(count);
  }
  return 0;
}

int append(const Destination& target, Bytes bytes) {
  const Descriptor file(open(target.path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
  return file.number() < 0 ? errno : write_all(file, bytes);
}

int replace(const Destination& target, Bytes bytes) {
  const fs::path draft = folder_of(target.path) / fmt::format(".tercel-{:08x}", arc4random());
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target.missing ? DEFFILEMODE : S_IRUSR));
  if (file.number() < 0) return errno;
  if (!target.missing) {
    // Only root may give a file away, and some file systems have no permissions.
    if (fchown(file.number(), target.status.st_uid, target.status.st_gid))
      std::ignore = fchown(file.number(), -1, target.status.st_gid);
    fchmod(file.number(), target.status.st_mode & ACCESSPERMS);
  }
  int error = write_all(file, bytes);
  // Some file systems find only now that they are full.
  if (!error) error = outcome_of(fsync(file.number()));
  if (!error) error = outcome_of(rename(draft.c_str(), target.path.c_str()));
  if (error) unlink(draft.c_str());
  return error;
}

// For a file that cannot be replaced: it is mounted by itself, or its folder is another user's. Its space is
// claimed first, where the file system can do that.
int overwrite(const Destination& target, Bytes bytes) {
  const Descriptor file(open(target.path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number() < 0) return errno;
  if (!bytes.empty() && fallocate(file.number(), FALLOC_FL_KEEP_SIZE, 0, std::ssize(bytes)) &&
      errno != EOPNOTSUPP)
    return errno;
  if (const int error = write_all(file, bytes)) return error;
  return outcome_of(ftruncate(file.number(), std::ssize(bytes)));
}

int store(const Destination& target, Bytes bytes) {
  if (const int error = target.check()) return error;
  if (target.is_stream()) return append(target, bytes);
  if (bytes.size() > file_size_limit()) return EFBIG;
  const int error = replace(target, bytes);
  const bool is_fixed = error == EACCES || error == EPERM || error == EBUSY || error == EROFS;
  return is_fixed && !target.missing ? overwrite(target, bytes) : error;
}

Status status_of(const std::string& path, int error) {
  if (!error) return {};
  return fail(Errc::system, "cannot write {}: {}", path, std::generic_category().message(error));
}

}  // namespace

Status write_file(const std::string& path, Bytes bytes) {
  return status_of(path, store(Destination(path), bytes));
}

Status check_writable(const std::string& path) { return status_of(path, Destination(path).check()); }

uint64_t file_size_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace tercel
