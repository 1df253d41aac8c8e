// Addresses and physical memory, handled apart. Each mapping is an Allocation in address_space(), and a range
// may run on from one mapping into the next. Thread-safe.
#pragma once

#include "core/memory/pager.h"

namespace tercel {

// Fails if the device has none.
Result<Pager*> pager_of(Device& device);

// Any device of the same kind can map its pages there. An `alignment` of 0 is the granularity. The address is
// `hint` if that is possible.
Result<std::byte*> reserve_addresses(Device& device, size_t size, size_t alignment = 0, void* hint = nullptr);

// Takes a whole reservation, in which nothing is mapped.
Status free_addresses(void* base, size_t size);

// `kind` is device or host.
Result<Ref<Pages>> create_pages(Device& device, MemoryKind kind, size_t size, bool exportable);

// The mapping keeps the pages alive. Nobody has access to it yet.
Status map_pages(void* base, size_t size, const Ref<Pages>& pages, size_t offset = 0);

// These take one or more whole mappings that follow each other. A null device is the host.
// Unmapping takes effect at once, so the caller first waits for the work that uses the range.
Status unmap_pages(void* base, size_t size);
Status set_access(void* base, size_t size, const Device* device, Access access);

Result<Access> access_at(const void* address, const Device* device);
Result<Ref<Pages>> pages_at(const void* address);

}  // namespace tercel
