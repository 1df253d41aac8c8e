// Facts about the machine.
#pragma once

#include "core/device.h"

namespace tercel::cpu {

// The bytes that the machine could give out now without swapping.
uint64_t available_memory();

// Fills in what is particular to this processor and its memory.
void describe_host(DeviceInfo& info);

}  // namespace tercel::cpu
