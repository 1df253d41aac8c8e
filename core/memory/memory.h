// Allocations, and the process-wide map from addresses to them that all frontends share.
#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/memory/address_index.h"
#include "core/memory/kind.h"

namespace tercel {

class Descriptor;
class Device;

// Owns the memory of allocations that did not come straight from their device.
struct Lender : Pinned {
  virtual ~Lender() = default;

  // Whether a range may run on from one of its allocations into the next.
  virtual bool joins_loans() const { return false; }
};

// The memory goes back to the device with the last reference, so commands in flight keep it alive.
// Programs keep many thousands alive, and each search reads one, so what few of them need goes in Notes.
struct Allocation : Pinned {
  struct Notes {
    Ref<Descriptor> record;  // belongs to share_allocation()
    Ref<void> api;           // belongs to the API that set the mark
  };

  Allocation(Device& device, MemoryKind kind, std::byte* base, size_t size, uint32_t api_flags,
             Ref<Lender> lender = nullptr)
      : base(base), size(size), api_flags(api_flags), kind(kind), device(device), lender(std::move(lender)) {}
  ~Allocation();

  // Made on first use, by any thread. Each member's owner guards it.
  Notes& notes();

  std::byte* const base;
  const size_t size;
  const uint32_t api_flags;           // opaque to the core
  std::atomic<uint8_t> api_mark = 0;  // by which an API knows its own, with no table to search
  const MemoryKind kind;
  Device& device;
  const Ref<Lender> lender;

 private:
  std::unique_ptr<Notes> notes_;
};

// Bytes that a command reads or writes. `allocation` is null for the program's ordinary host memory.
struct Range {
  Ref<Allocation> allocation;
  std::byte* data = nullptr;
  size_t size = 0;

  static Range whole(const Ref<Allocation>& allocation) {
    return {allocation, allocation->base, allocation->size};
  }
  static Range host(const void* data, size_t size) {
    return {nullptr, static_cast<std::byte*>(const_cast<void*>(data)), size};
  }

  // The device that alone can touch these bytes, or null if the host can.
  Device* sole_owner() const;

  // Fails unless the part lies inside this range.
  Result<Range> slice(size_t offset, size_t length) const;
};

// Whether a transfer takes the range for a device's side. It does so for managed memory too.
inline bool is_device_memory(const Range& range) {
  return range.allocation && range.allocation->kind != MemoryKind::host &&
         range.allocation->kind != MemoryKind::registered;
}

// Thread-safe. An address means the same on the host and on every device.
class AddressSpace : Pinned {
 public:
  // Aligned to 256 bytes, and to 4096 from that size up. The contents are undefined. `size` must not be 0.
  Result<Ref<Allocation>> allocate(Device& device, MemoryKind kind, size_t size, uint32_t api_flags = 0);

  // Enters the program's own memory in the map. Fails if it overlaps an allocation.
  Result<Ref<Allocation>> register_host(Device& device, void* base, size_t size, uint32_t api_flags = 0);

  // Enters an allocation that has a lender. Fails if it overlaps another.
  Status enter(const Ref<Allocation>& allocation);

  // Takes an allocation out of the map. Fails if it has already gone, so one of two racing frees wins.
  Status remove(const Allocation& allocation);

  // The allocation that holds `address`, or null.
  Ref<Allocation> containing(const void* address) const;

  // The allocation that starts at `address`.
  Result<Ref<Allocation>> starting_at(const void* address) const;

  // A range that must lie inside one allocation, or in several that their lender joins.
  Result<Range> find(const void* address, size_t size) const;

  // The same, except that an address outside every allocation is taken as ordinary host memory.
  Result<Range> find_or_host(const void* address, size_t size) const;

  std::vector<Ref<Allocation>> allocations_of(const Device& device) const;

 private:
  Status check_vacant(const std::byte* base, size_t size) const;
  Result<Range> part_of(const Ref<Allocation>& allocation, const void* address, size_t size) const;

  mutable std::shared_mutex mutex_;
  AddressIndex<Ref<Allocation>> allocations_;
};

AddressSpace& address_space();

// Memory that is not in the map, so no API can free it. It goes with its last reference.
Result<Range> allocate_unlisted(Device& device, MemoryKind kind, size_t size);

}  // namespace tercel
