// NVIDIA GPUs, through their driver.
#pragma once

#include "core/device.h"

namespace tercel::cuda {

// One device for each GPU that the driver shows.
Result<std::vector<Device*>> open(std::string_view arch);

}  // namespace tercel::cuda
