#include "core/memory/memory.h"

#include <mutex>

#include "core/base/mapping.h"
#include "core/device.h"

namespace tercel {
namespace {

const std::byte* as_bytes(const void* address) { return static_cast<const std::byte*>(address); }

Status check_host_range(const void* address, size_t size) {
  if (!address || size > UINTPTR_MAX - reinterpret_cast<uintptr_t>(address))
    return fail(Errc::invalid_pointer, "{} bytes at {} are no valid range", size, address);
  return {};
}

Status check_mapped(const void* address, size_t size) {
  TRY(check_host_range(address, size));
  const size_t lead = reinterpret_cast<uintptr_t>(address) % page_bytes;
  if (msync(static_cast<std::byte*>(const_cast<void*>(address)) - lead, lead + size, MS_ASYNC) != 0)
    return fail(Errc::invalid_pointer, "the process does not have all of the {} bytes at {}", size, address);
  return {};
}

}  // namespace

Allocation::~Allocation() {
  if (!lender) device.release(kind, base, size);
}

Allocation::Notes& Allocation::notes() {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  if (!notes_) notes_ = std::make_unique<Notes>();
  return *notes_;
}

Device* Range::sole_owner() const {
  bool is_own = allocation && is_on_device(allocation->kind);
  return is_own && !allocation->device.info().shares_host_memory ? &allocation->device : nullptr;
}

Result<Range> Range::slice(size_t offset, size_t length) const {
  if (offset > size || length > size - offset)
    return fail(Errc::invalid_pointer, "{} bytes at offset {} run past the end of the {} bytes at {}", length,
                offset, size, static_cast<void*>(data));
  return Range{allocation, data + offset, length};
}

Result<Ref<Allocation>> AddressSpace::allocate(Device& device, MemoryKind kind, size_t size,
                                               uint32_t api_flags) {
  if (size == 0) return fail(Errc::invalid_argument, "cannot allocate 0 bytes");
  if (size > device.info().memory_bytes)
    return fail(Errc::out_of_memory, "cannot allocate {} bytes: the device has {}", size,
                device.info().memory_bytes);
  std::byte* base = TRY(device.allocate(kind, size));
  auto allocation = std::make_shared<Allocation>(device, kind, base, size, api_flags);
  std::lock_guard lock(mutex_);
  // The address is taken only if the program unmapped registered memory and left it registered.
  allocations_.put(base, allocation);
  return allocation;
}

Result<Ref<Allocation>> AddressSpace::register_host(Device& device, void* base, size_t size,
                                                    uint32_t api_flags) {
  if (size == 0) return fail(Errc::invalid_argument, "cannot register 0 bytes");
  TRY(check_mapped(base, size));
  auto* start = static_cast<std::byte*>(base);
  std::lock_guard lock(mutex_);
  TRY(check_vacant(start, size));
  TRY(device.pin(start, size));
  auto allocation = std::make_shared<Allocation>(device, MemoryKind::registered, start, size, api_flags);
  allocations_.put(start, allocation);
  return allocation;
}

Status AddressSpace::enter(const Ref<Allocation>& allocation) {
  std::lock_guard lock(mutex_);
  TRY(check_vacant(allocation->base, allocation->size));
  allocations_.put(allocation->base, allocation);
  return {};
}

Status AddressSpace::check_vacant(const std::byte* base, size_t size) const {
  const Ref<Allocation>* before = allocations_.up_to(base + size - 1);
  if (!before || (*before)->base + (*before)->size <= base) return {};
  return fail(Errc::invalid_pointer, "{} bytes at {} overlap the allocation at {}", size,
              static_cast<const void*>(base), static_cast<void*>((*before)->base));
}

Result<Range> AddressSpace::part_of(const Ref<Allocation>& allocation, const void* address,
                                    size_t size) const {
  Range whole = Range::whole(allocation);
  size_t offset = as_bytes(address) - whole.data;
  while (size > whole.size - offset && allocation->lender && allocation->lender->joins_loans()) {
    Ref<Allocation> next = containing(whole.data + whole.size);
    if (!next || !next->lender || !next->lender->joins_loans()) break;
    whole.size += next->size;
  }
  return whole.slice(offset, size);
}

Status AddressSpace::remove(const Allocation& allocation) {
  Ref<Allocation> last;  // released after the lock
  std::lock_guard lock(mutex_);
  if (const Ref<Allocation>* found = allocations_.up_to(allocation.base);
      !found || found->get() != &allocation)
    return fail(Errc::invalid_pointer, "{} has already been freed", static_cast<void*>(allocation.base));
  last = allocations_.take(allocation.base);
  return {};
}

Ref<Allocation> AddressSpace::containing(const void* address) const {
  std::shared_lock lock(mutex_);
  const Ref<Allocation>* found = allocations_.up_to(address);
  return found && as_bytes(address) < (*found)->base + (*found)->size ? *found : nullptr;
}

Result<Ref<Allocation>> AddressSpace::starting_at(const void* address) const {
  Ref<Allocation> allocation = TRY(find(address, 0)).allocation;
  if (allocation->base != address)
    return fail(Errc::invalid_pointer, "{} points inside the allocation at {}, not at its start", address,
                static_cast<void*>(allocation->base));
  return allocation;
}

Result<Range> AddressSpace::find(const void* address, size_t size) const {
  if (Ref<Allocation> allocation = containing(address)) return part_of(allocation, address, size);
  return fail(Errc::invalid_pointer, "{} is not in a live allocation", address);
}

Result<Range> AddressSpace::find_or_host(const void* address, size_t size) const {
  Ref<Allocation> allocation = containing(address);
  if (!allocation) {
    TRY(check_host_range(address, size));
    return Range::host(address, size);
  }
  Result<Range> range = part_of(allocation, address, size);
  // The program may have registered only a part of its own buffer.
  if (!range && allocation->kind == MemoryKind::registered && check_host_range(address, size))
    return Range::host(address, size);
  return range;
}

std::vector<Ref<Allocation>> AddressSpace::allocations_of(const Device& device) const {
  std::vector<Ref<Allocation>> found;
  std::shared_lock lock(mutex_);
  allocations_.for_each([&](const Ref<Allocation>& allocation) {
    if (&allocation->device == &device) found.push_back(allocation);
  });
  return found;
}

AddressSpace& address_space() { return immortal<AddressSpace>(); }

Result<Range> allocate_unlisted(Device& device, MemoryKind kind, size_t size) {
  Ref<Allocation> allocation = TRY(address_space().allocate(device, kind, size));
  TRY(address_space().remove(*allocation));
  return Range::whole(allocation);
}

}  // namespace tercel
