// The host's processor as a device.
#pragma once

#include "core/device.h"

namespace tercel::cpu {

// Opens one more device. All of them share the cores.
Result<std::vector<Device*>> open(std::string_view arch);

}  // namespace tercel::cpu
