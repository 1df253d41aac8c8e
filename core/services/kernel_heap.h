// The memory behind malloc() in kernels. The allocator is the device libraries', and runs in the kernel: it
// keeps its records in a block that the runtime provides, and asks the host for slabs and large blocks.
#pragma once

#include "core/device.h"

namespace tercel {

// The hidden_heap_v1 argument. It is made on the first call, and lives as long as the process.
Result<std::byte*> kernel_heap(Device& device);

// Sets memory aside before a kernel that may ask for some starts. A driver is slow to allocate beside a
// running kernel, and its checking tools do not see what it then gives.
Status reserve_kernel_heap(Device& device);

// Frees the block at `address`, or if that is 0 returns a new one of `size` bytes, or 0 if there is no room.
Result<uint64_t> serve_heap_request(Device& device, uint64_t address, uint64_t size);

}  // namespace tercel
