// The services that a work-item asks of the host through the device libraries' host call.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/error.h"

namespace tercel {

class Device;

// Serves one work-item's request. The reply replaces the first two words of `payload`. A request that
// cannot be served counts as a trap or a fault. Thread-safe.
Status serve_host_call(Device& device, uint32_t service, std::array<uint64_t, 8>& payload);

}  // namespace tercel
