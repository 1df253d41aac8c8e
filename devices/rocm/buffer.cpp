#include "devices/rocm/buffer.h"

#include <fcntl.h>

#include "core/memory/address_range.h"

namespace tercel::rocm {
namespace {

// A GPU's TLB holds one entry for an aligned run of this size.
constexpr size_t fragment_bytes = size_t{2} << 20;

}  // namespace

Result<Buffer::Owned> Buffer::allocate(const Kfd& kfd, const Link& owner, uint32_t flags, size_t size,
                                       Links users) {
  Owned buffer(new Buffer(kfd, size));
  if (!users.empty()) TRY(buffer->reserve());
  // A page that fork() had marked for copying would stop the process's queues at its next write.
  if (flags & user_pages && (mprotect(buffer->base_, buffer->size_, PROT_READ | PROT_WRITE) ||
                             madvise(buffer->base_, buffer->size_, MADV_DONTFORK)))
    return fail(Errc::out_of_memory, "the host has no {} bytes to pin", size);
  const uint64_t offset = TRY(buffer->create(owner, flags | writable));
  if (users.empty()) return buffer;
  if (flags & gtt) TRY(buffer->show_to_host(owner.render_file, offset));
  TRY(buffer->map(users));
  return buffer;
}

Result<Buffer::Owned> Buffer::pin(const Kfd& kfd, std::byte* base, size_t size) {
  Owned buffer(new Buffer(kfd, size));
  buffer->base_ = base;
  // The driver faults the pages in for writing, whatever the flags say.
  if (!buffer->create(kfd.links().front(), user_pages | coherent | executable | writable))
    return fail(Errc::invalid_pointer,
                "cannot pin the {} bytes at {}: they are not all mapped, or are not writable, or are past "
                "the driver's limit",
                size, static_cast<void*>(base));
  TRY(buffer->map(kfd.links()));
  return buffer;
}

Result<kfd_ioctl_get_dmabuf_info_args> describe_file(const Kfd& kfd, int file) {
  kfd_ioctl_get_dmabuf_info_args info{.dmabuf_fd = static_cast<uint32_t>(file)};
  if (kfd.call(AMDKFD_IOC_GET_DMABUF_INFO, info, "describe a dma-buf")) return info;
  return fail(Errc::invalid_argument, "descriptor {} is not one of an AMD GPU's memory", file);
}

Result<Buffer::Owned> Buffer::import(const Kfd& kfd, const Link& user, const Descriptor& file) {
  const kfd_ioctl_get_dmabuf_info_args info = TRY(describe_file(kfd, file.number()));
  Owned buffer(new Buffer(kfd, info.size));
  TRY(buffer->reserve());
  kfd_ioctl_import_dmabuf_args request{
      .va_addr = buffer->address(), .gpu_id = user.card.gpu_id, .dmabuf_fd = info.dmabuf_fd};
  TRY(kfd.call(AMDKFD_IOC_IMPORT_DMABUF, request, "import shared memory"));
  buffer->handle_ = request.handle;
  if (info.flags & gtt) TRY(buffer->show_to_host(file.number(), 0));
  TRY(buffer->map(info.flags & gtt ? kfd.links() : Links(&user, 1)));
  return buffer;
}

Buffer::~Buffer() {
  std::ignore = unmap();
  if (handle_)
    std::ignore =
        kfd_.call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, kfd_ioctl_free_memory_of_gpu_args{handle_}, "free memory");
}

Status Buffer::reserve() {
  base_ = TRY(reserve_range(size_, size_ < fragment_bytes ? page_bytes : fragment_bytes));
  addresses_ = Mapping(base_, {size_});
  return {};
}

// Returns the buffer's offset in its render node.
Result<uint64_t> Buffer::create(const Link& owner, uint32_t flags) {
  kfd_ioctl_alloc_memory_of_gpu_args request{.va_addr = address(),
                                             .size = size_,
                                             .mmap_offset = flags & user_pages ? address() : 0,
                                             .gpu_id = owner.card.gpu_id,
                                             .flags = flags | no_substitute};
  TRY(kfd_.call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, request,
                fmt::format("allocate {} bytes of {}", size_, flags & vram ? "VRAM" : "pinned host memory")));
  handle_ = request.handle;
  is_user_pages_ = flags & user_pages;
  return request.mmap_offset;
}

Status Buffer::show_to_host(int file, uint64_t offset) {
  if (mmap(base_, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) != MAP_FAILED)
    return {};
  return fail(Errc::out_of_memory, "cannot map {} bytes of pinned memory: {}", size_,
              std::generic_category().message(errno));
}

Status Buffer::map(Links users) {
  for (const Link& user : users) mapped_.push_back(user.card.gpu_id);
  kfd_ioctl_map_memory_to_gpu_args request{handle_, reinterpret_cast<uint64_t>(mapped_.data()),
                                           static_cast<uint32_t>(mapped_.size())};
  Status outcome = kfd_.call(AMDKFD_IOC_MAP_MEMORY_TO_GPU, request, "map memory on the GPU");
  mapped_.resize(request.n_success);
  return outcome;
}

Status Buffer::unmap() {
  if (mapped_.empty()) return {};
  const std::vector ids = std::exchange(mapped_, {});
  return kfd_.call(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU,
                   kfd_ioctl_unmap_memory_from_gpu_args{handle_, reinterpret_cast<uint64_t>(ids.data()),
                                                        static_cast<uint32_t>(ids.size())},
                   "unmap memory");
}

Status Buffer::remap(Links users) {
  TRY(unmap());
  return map(users);
}

Result<Descriptor> Buffer::export_file() const {
  if (kfd_.minor_version() < since_export)
    return fail(Errc::not_supported, "sharing memory needs version 1.{} of the KFD, and this kernel has 1.{}",
                since_export, kfd_.minor_version());
  if (is_user_pages_)
    return fail(Errc::not_supported,
                "host memory that was allocated past the driver's limit on GTT cannot be shared");
  ExportArguments request{.handle = handle_, .flags = O_RDWR | O_CLOEXEC};
  TRY(kfd_.call(export_request, request, "export memory"));
  return Descriptor(request.descriptor);
}

}  // namespace tercel::rocm
