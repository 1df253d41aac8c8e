// AMD GPUs, through the KFD and libdrm.
#pragma once

#include "core/device.h"

namespace tercel::rocm {

// One device for each card. Each presents its own target, whatever `arch` is.
Result<std::vector<Device*>> open(std::string_view arch);

}  // namespace tercel::rocm
