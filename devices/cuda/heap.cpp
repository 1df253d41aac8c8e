#include "devices/cuda/heap.h"

#include "core/base/mapping.h"
#include "devices/cuda/pinned.h"
#include "devices/cuda/relay.h"

namespace tercel::cuda {
namespace {

// The driver packs smaller blocks together, and gives them less than a page's alignment.
constexpr size_t own_pages_bytes = size_t{2} << 20;

}  // namespace

Result<std::byte*> Heap::allocate_once(MemoryKind kind, size_t size) {
  if (kind == MemoryKind::host) {
    std::byte* base = TRY(allocate_pinned(size));
    note_pinned(base, size);
    return base;
  }
  size_t alignment = size >= page_bytes && size < own_pages_bytes ? page_bytes : 1;
  std::byte* block = nullptr;
  TRY(kind == MemoryKind::managed ? driver().allocate_managed(&block, size + alignment - 1, attach_global)
                                  : driver().allocate(&block, size + alignment - 1));
  std::byte* base = block + -reinterpret_cast<uintptr_t>(block) % alignment;
  std::lock_guard lock(mutex_);
  if (base != block) padded_[base] = block;
  return base;
}

Result<std::byte*> Heap::allocate(MemoryKind kind, size_t size) {
  Gpu::Scope scope = TRY(gpu_.enter());
  Result<std::byte*> base = allocate_once(kind, size);
  if (!base && gpu_.release_now()) base = allocate_once(kind, size);
  if (base) return base;
  const Error& error = base.error();
  if (error.kind == Errc::kernel_fault) return Failure(gpu_.first_fault(error));
  if (error.kind != Errc::out_of_memory || kind == MemoryKind::host) return base;
  return fail(error.kind, "cannot allocate {} bytes: {} are free", size, free_bytes());
}

Status Heap::pin(std::byte* base, size_t size) {
  Gpu::Scope scope = TRY(gpu_.enter());
  Status pinned = driver().register_host(base, size, register_portable_and_mapped);
  if (pinned) note_pinned(base, size);
  if (pinned || pinned.error().kind == Errc::out_of_memory) return pinned;
  // The driver must be told of a read-only mapping, and has no one error that says so.
  if (driver().register_host(base, size, register_portable_and_mapped | register_read_only)) return {};
  return pinned;
}

void Heap::release(MemoryKind kind, std::byte* base, size_t size) {
  if (kind == MemoryKind::registered || kind == MemoryKind::host) forget_pinned(base);
  if (kind == MemoryKind::registered) {
    // The program may unmap it, or register it again, as soon as this returns.
    if (Result<Gpu::Scope> scope = gpu_.enter()) driver().unregister_host.raw(base);
  } else if (kind == MemoryKind::host) {
    gpu_.release_later(size, [=] {
      driver().unregister_host.raw(base);
      munmap(base, size);
    });
  } else {
    std::unique_lock lock(mutex_);
    auto padded = padded_.extract(base);
    lock.unlock();
    gpu_.release_later(size, [block = padded ? padded.mapped() : base] { driver().free.raw(block); });
  }
}

uint64_t Heap::free_bytes() const {
  size_t free = 0, total = 0;
  if (Result<Gpu::Scope> scope = gpu_.enter()) driver().memory_info.raw(&free, &total);
  return free;
}

}  // namespace tercel::cuda
