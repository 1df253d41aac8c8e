// The requests that allocate, map and share memory.

#include <fcntl.h>

#include <fstream>
#include <sstream>

#include "tools/kfdsim/process.h"

namespace tercel::kfdsim {
namespace {

// A buffer's offset in its render node is the low half of its handle, shifted so.
constexpr int offset_shift = 32;

uint32_t mask_of(const Gpu& gpu) { return 1U << gpu.number; }

// Goes on from where an interrupted call stopped.
Status for_each_gpu(Process& process, auto& arguments, auto action) {
  if (!arguments.n_devices || arguments.n_success > arguments.n_devices)
    return refuse(EINVAL, "{} of {} GPUs are said to be done", arguments.n_success, arguments.n_devices);
  Ref<Buffer> buffer = TRY(process.buffer(arguments.handle));
  for (const auto* ids = reinterpret_cast<const uint32_t*>(arguments.device_ids_array_ptr);
       arguments.n_success < arguments.n_devices; ++arguments.n_success)
    TRY(action(buffer, *TRY(process.acquired_gpu(ids[arguments.n_success]))));
  return {};
}

// To fault the pages in, as the driver does, would commit memory that the simulator never touches.
bool is_writable(uint64_t address, uint64_t end) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; address < end && std::getline(maps, line);) {
    uint64_t from = 0, to = 0;
    char dash = 0, reads = 0, writes = 0;
    std::istringstream(line) >> std::hex >> from >> dash >> to >> reads >> writes;
    if (from <= address && address < to && writes == 'w') address = to;
  }
  return address >= end;
}

// Null for the client's own pages.
Result<Ref<Storage>> find_storage(const Process& process, const Gpu& gpu,
                                  const kfd_ioctl_alloc_memory_of_gpu_args& request) {
  const uint64_t size = align_up(request.size, page_bytes);
  auto sized = [&](const Ref<Storage>& fixed, const char* what) -> Result<Ref<Storage>> {
    if (request.size == fixed->size) return fixed;
    return refuse(EINVAL, "{} {} bytes, not {}", what, fixed->size, request.size);
  };
  switch (request.flags & (vram | gtt | user_pages | doorbell_pages | register_page)) {
  case vram:
    if (request.flags & host_visible && !process.machine.large_bar)
      return refuse(EINVAL, "VRAM cannot be PUBLIC, since the GPU has a small BAR");
    if (size > process.free_vram(request.gpu_id)) return decline(ENOMEM);
    return Storage::create(size, request.gpu_id, request.flags);
  case gtt:
    if (size > process.free_gtt()) return decline(ENOMEM);
    return Storage::create(size, request.gpu_id, request.flags);
  case user_pages:
    if (request.mmap_offset % page_bytes)
      return refuse(EINVAL, "the USERPTR at {:#x} does not start a page", request.mmap_offset);
    if (size / page_bytes > static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES))) return decline(ENOMEM);
    if (msync(reinterpret_cast<void*>(request.mmap_offset), size, MS_ASYNC)) return decline(EFAULT);
    if (!is_writable(request.mmap_offset, request.mmap_offset + size)) return decline(EPERM);
    return nullptr;
  case doorbell_pages: return sized(gpu.doorbells, "the doorbells have");
  case register_page:
    if (!process.machine.has_register_page) return decline(ENOMEM);
    return sized(gpu.registers, "the MMIO page has");
  default: return refuse(EINVAL, "the flags {:#x} do not name one kind of memory", request.flags);
  }
}

}  // namespace

uint64_t Process::free_vram(uint32_t gpu_id) const {
  uint64_t left = machine.vram_bytes;
  for (const auto& [handle, buffer] : buffers)
    if (buffer->is_own && buffer->flags & vram && buffer->gpu_id == gpu_id) left -= buffer->size;
  return left;
}

uint64_t Process::free_gtt() const {
  uint64_t left = machine.gtt_bytes;
  for (const auto& [handle, buffer] : buffers)
    if (buffer->is_own && buffer->flags & gtt) left -= buffer->size;
  return left;
}

uint64_t Process::enter(Ref<Buffer> buffer) {
  const uint64_t handle = uint64_t{buffer->gpu_id} << 32 | ++last_handle;
  buffers[handle] = std::move(buffer);
  return handle;
}

Status Process::allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  const Gpu& owner = *TRY(acquired_gpu(arguments.gpu_id));
  const uint32_t flags = arguments.flags;
  if (!arguments.size) return refuse(EINVAL, "the size is 0");
  if (arguments.size >= PageEntry::client_limit) return decline(ENOMEM);
  if (flags & mapped_twice)
    return refuse(EINVAL, "AQL_QUEUE_MEM halves the buffer, and is only for GPUs before gfx9");
  Ref<Storage> storage = TRY(find_storage(*this, owner, arguments));
  std::byte* host = storage ? storage->view.get() : reinterpret_cast<std::byte*>(arguments.mmap_offset);
  auto made = std::make_shared<Buffer>(arguments.gpu_id, flags, arguments.va_addr,
                                       align_up(arguments.size, page_bytes), host, storage);
  made->is_own = true;
  if (machine.has_caches) made->cache();
  arguments.handle = enter(made);
  arguments.mmap_offset =
      flags & register_page ? offset_of(register_offset, arguments.gpu_id) : arguments.handle << offset_shift;
  return {};
}

Status Process::free(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  Ref<Buffer> freed = TRY(buffer(arguments.handle));
  // AMD's runtime tries this as it shuts down.
  if (freed->storage && freed->storage == events.page()) return decline(EPERM);
  if (freed->mappings) return refuse(EBUSY, "the buffer at {:#x} is still mapped on a GPU", freed->address);
  buffers.erase(arguments.handle);
  return {};
}

Status Process::map(kfd_ioctl_map_memory_to_gpu_args& arguments) {
  return for_each_gpu(*this, arguments, [&](const Ref<Buffer>& buffer, Gpu& gpu) -> Status {
    if (buffer->mappings & mask_of(gpu)) return {};
    TRY(gpu.map(buffer));
    gpu.has_stale_tlb = false;
    buffer->mappings |= mask_of(gpu);
    return {};
  });
}

Status Process::unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments) {
  return for_each_gpu(*this, arguments, [](const Ref<Buffer>& buffer, Gpu& gpu) -> Status {
    if (!(buffer->mappings & mask_of(gpu)))
      return refuse(EINVAL, "the buffer at {:#x} is not mapped on GPU {}", buffer->address, gpu.number);
    if (std::ranges::count(buffer->queue_gpus, gpu.node.gpu_id))
      return refuse(EBUSY, "the buffer at {:#x} is part of a queue", buffer->address);
    gpu.memory.unmap(*buffer);
    buffer->mappings &= ~mask_of(gpu);
    return {};
  });
}

Status Process::export_buffer(ExportArguments& arguments) {
  Ref<Buffer> shared = TRY(buffer(arguments.handle));
  if (!(shared->flags & (vram | gtt))) return refuse(EPERM, "only VRAM and GTT can be exported");
  int file =
      fcntl(shared->storage->file.number(), arguments.flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
  if (file < 0) return decline(errno);
  arguments.descriptor = file;
  return {};
}

Status Process::import_buffer(kfd_ioctl_import_dmabuf_args& arguments) {
  TRY(acquired_gpu(arguments.gpu_id));
  Ref<Storage> storage = TRY(Storage::import(arguments.dmabuf_fd));
  arguments.handle = enter(
      std::make_shared<Buffer>(arguments.gpu_id, (storage->flags & (vram | gtt)) | writable | executable,
                               arguments.va_addr, storage->size, storage->view.get(), storage));
  return {};
}

Result<Ref<Storage>> Process::storage_at(const NodeFile& file, uint64_t offset, size_t size) {
  if (file.render_minor) {
    auto owner = std::ranges::find(gpus, file.identity, &Gpu::render_file);
    if (owner == gpus.end())
      return refuse(EACCES, "buffers can be mapped only through the file that ACQUIRE_VM got");
    auto found = buffers.find(uint64_t{owner->node.gpu_id} << 32 | offset >> offset_shift);
    if (found == buffers.end() || offset % (uint64_t{1} << offset_shift) || size > found->second->size)
      return refuse(EINVAL, "GPU {} has no buffer of {} bytes at the offset {:#x}", owner->number, size,
                    offset);
    if (!found->second->storage) return refuse(EPERM, "a USERPTR buffer cannot be mapped again");
    return found->second->storage;
  }
  const uint64_t kind = offset >> page_kind_shift;
  Ref<Storage> page;
  if (kind == event_offset) page = events.page();
  if (kind == doorbell_offset || kind == register_offset) {
    const Gpu& owner = *TRY(acquired_gpu(offset >> gpu_id_shift & 0xffff));
    page = kind == doorbell_offset ? owner.doorbells : owner.registers;
  }
  if (!page) return refuse(EINVAL, "/dev/kfd has nothing at the offset {:#x}", offset);
  if (size != page->size)
    return refuse(EINVAL, "the pages at the offset {:#x} must be mapped as {} bytes, not {}", offset,
                  page->size, size);
  return page;
}

}  // namespace tercel::kfdsim
