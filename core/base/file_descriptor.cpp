#include "core/base/file_descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <system_error>

namespace tercel {
namespace {

// A file that shrank would fault in those who map it.
constexpr int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

std::string reason() { return std::generic_category().message(errno); }

struct stat status_of(int number) {
  struct stat status{};
  fstat(number, &status);
  return status;
}

}  // namespace

Result<Descriptor> Descriptor::create(size_t size) {
  Descriptor file(memfd_create("tercel", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (file.number_ < 0 || ftruncate(file.number_, size) || fcntl(file.number_, F_ADD_SEALS, seals))
    return fail(Errc::out_of_memory, "cannot create {} bytes of shared memory: {}", size, reason());
  return file;
}

Result<Descriptor> Descriptor::open(const FileName& name) {
  std::string path = fmt::format("/proc/{}/fd/{}", name.process, name.descriptor);
  // The number may have been reused, and merely opening some files has effects. The system keeps other users
  // out, except for root.
  if (struct stat status{};
      stat(path.c_str(), &status) == 0 && status.st_ino == name.inode && status.st_uid == geteuid()) {
    Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (file.is_shared_memory() && file.name().inode == name.inode) return file;
  }
  return fail(Errc::invalid_argument,
              "the handle names nothing in process {}: it is damaged, its object has been freed, or the "
              "process has ended or is another user's",
              name.process);
}

Result<Descriptor> Descriptor::duplicate(int number) {
  Descriptor file(fcntl(number, F_DUPFD_CLOEXEC, 0));
  if (file.number_ < 0) return fail(Errc::invalid_argument, "cannot use descriptor {}: {}", number, reason());
  return file;
}

FileName Descriptor::name() const { return {getpid(), number_, status_of(number_).st_ino}; }

size_t Descriptor::size() const { return status_of(number_).st_size; }

bool Descriptor::is_shared_memory() const {
  int found = fcntl(number_, F_GET_SEALS);
  return found >= 0 && (found & seals) == seals;
}

Result<std::byte*> Descriptor::map(std::byte* place, size_t size, size_t offset, int protection) const {
  void* base = mmap(place, size, protection, MAP_SHARED | (place ? MAP_FIXED : 0), number_, offset);
  if (base == MAP_FAILED) return fail(Errc::out_of_memory, "cannot map {} shared bytes: {}", size, reason());
  return static_cast<std::byte*>(base);
}

Status Descriptor::write(Bytes bytes, size_t offset) const {
  if (pwrite(number_, bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    return fail(Errc::out_of_memory, "cannot write {} shared bytes: {}", bytes.size(), reason());
  return {};
}

Result<Blob> Descriptor::read_all() const {
  Blob bytes(size());
  if (pread(number_, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    return fail(Errc::system, "cannot read {} shared bytes: {}", bytes.size(), reason());
  return bytes;
}

}  // namespace tercel
