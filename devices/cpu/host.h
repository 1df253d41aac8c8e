// Facts about the machine.
#pragma once

#include "core/device.h"

namespace tercel::cpu {

// How many threads the process can run at once, by its affinity and its container's quota.
uint32_t usable_cores();

// The bytes that the machine could give out now without swapping.
uint64_t available_memory();

// Fills in what is particular to this processor and its memory.
void describe_host(DeviceInfo& info);

}  // namespace tercel::cpu
