// Allocations that several processes of one user map at once. Thread-safe.
#pragma once

#include "core/base/file_descriptor.h"
#include "core/memory/memory.h"

namespace tercel {

// Plain bytes that name an allocation until it is freed. They fit in every API's handle.
using Ticket = FileName;

// Takes device or host memory from AddressSpace::allocate(). Each call gives the same ticket.
Result<Ticket> share_allocation(const Ref<Allocation>& allocation);

// Enters the whole allocation in address_space(), for a device of the kind that owns it. In the process that
// shared it, this gives the original.
Result<Ref<Allocation>> attach_shared(Device& device, const Ticket& ticket);

// The same, except that opening a ticket again gives the same allocation, and needs a close of its own.
Result<Ref<Allocation>> open_shared(Device& device, const Ticket& ticket);

// `address` is anywhere in the allocation.
Status close_shared(const void* address);

}  // namespace tercel
