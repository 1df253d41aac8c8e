// A device's control over its page tables, on which virtual memory and sharing between processes rest.
// Frontends use it through core/memory/virtual_memory.h and core/memory/sharing.h, which check all arguments.
#pragma once

#include "core/base/file_descriptor.h"
#include "core/memory/memory.h"

namespace tercel {

// Physical memory with no address of its own. It is freed when no process has it or maps it.
class Pages : Pinned {
 public:
  Pages(Device& device, MemoryKind kind, size_t size) : device(device), kind(kind), size(size) {}
  virtual ~Pages() = default;

  // A new descriptor, which the program may send to another process.
  virtual Result<Descriptor> export_descriptor() const = 0;

  Device& device;
  const MemoryKind kind;  // device or host
  const size_t size;      // 0 if the pages were imported and the driver does not tell
};

enum class Access { none, read, read_write };

// Who may touch a mapping. Null stands for the host, and whoever is missing has no access.
using Permissions = std::map<const Device*, Access>;

// Thread-safe. All devices of one kind share their reservations, and map each other's pages.
class Pager : Pinned {
 public:
  // Divides every address, size and offset below.
  virtual size_t granularity() const = 0;

  // `alignment` is a power of two. The address is `hint` if that is possible.
  virtual Result<std::byte*> reserve(size_t size, size_t alignment, std::byte* hint) = 0;
  virtual void unreserve(std::byte* base, size_t size) = 0;

  virtual Result<Ref<Pages>> create(MemoryKind kind, size_t size, bool exportable) = 0;
  // The descriptor stays the caller's.
  virtual Result<Ref<Pages>> import(int descriptor) = 0;

  // A new mapping gives nobody access. permit() and unmap() get exactly what one map() got.
  virtual Status map(std::byte* base, size_t size, const Pages& pages, size_t offset) = 0;
  virtual Status permit(std::byte* base, size_t size, const Permissions& permissions) = 0;
  virtual void unmap(std::byte* base, size_t size) = 0;

  // Bytes by which another process can attach() memory from Device::allocate(), for as long as it lasts.
  virtual Result<Blob> share(const Allocation& allocation) = 0;
  virtual Result<std::byte*> attach(Bytes token, size_t size) = 0;
  virtual void detach(std::byte* base, size_t size) = 0;

 protected:
  ~Pager() = default;
};

}  // namespace tercel
