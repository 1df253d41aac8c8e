#include "tools/kfdsim/buffer.h"

#include <cstring>
#include <filesystem>
#include <sstream>

#include "core/base/fault_guard.h"
#include "tools/kfdsim/report.h"

namespace tercel::kfdsim {
namespace {

constexpr std::string_view file_name = "kfdsim-buffer";

// Every fence compares the cached buffers whole, so larger ones stay coherent.
constexpr size_t max_cached_bytes = size_t{4} << 20;

Result<Ref<Storage>> view(Descriptor file, uint32_t gpu_id, uint32_t flags) {
  size_t size = file.size();
  Mapping view(TRY(file.map(nullptr, size, 0, PROT_READ | PROT_WRITE)), {size});
  madvise(view.get(), size, MADV_DONTFORK);
  return std::make_shared<Storage>(Storage{std::move(file), std::move(view), size, gpu_id, flags});
}

}  // namespace

Result<Ref<Storage>> Storage::create(size_t size, uint32_t gpu_id, uint32_t flags) {
  Descriptor file(memfd_create(fmt::format("{} {} {}", file_name, gpu_id, flags).c_str(), MFD_CLOEXEC));
  if (file.number() < 0 || ftruncate(file.number(), size))
    return refuse(ENOMEM, "the host has no file for {} bytes: {}", size,
                  std::generic_category().message(errno));
  return kfdsim::view(std::move(file), gpu_id, flags);
}

Result<Ref<Storage>> Storage::import(int descriptor) {
  std::error_code error;
  std::istringstream link(std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), error));
  std::string name;
  uint32_t gpu_id = 0, flags = 0;
  if (!(link >> name >> gpu_id >> flags) || !name.ends_with(file_name))
    return decline(error ? EBADF : EINVAL);
  return kfdsim::view(TRY(Descriptor::duplicate(descriptor)), gpu_id, flags);
}

void Buffer::cache() {
  if (flags & (coherent | uncached) || !(flags & (gtt | user_pages | host_visible)) ||
      size > max_cached_bytes)
    return;
  cached_.resize(size);
  agreed_.resize(size);
  show_host_writes();
}

void Buffer::carry(const std::byte* from, std::byte* to) {
  if (cached_.empty()) return;
  std::lock_guard lock(mutex_);
  // A client may have unmapped pages that it pinned.
  guarded([&] {
    for (size_t page = 0; page < size; page += page_bytes) {
      if (std::memcmp(from + page, &agreed_[page], page_bytes) == 0) continue;
      for (size_t at = page; at < page + page_bytes; ++at)
        if (std::byte value = from[at]; value != agreed_[at]) to[at] = agreed_[at] = value;
    }
  });
}

}  // namespace tercel::kfdsim
