// The extensions that programs reach through a table of functions.
#pragma once

#include "api/hsa/agent/agent.h"

namespace tercel::hsa {

// A bit for each extension that the agent supports, or that the system does if it is null.
using ExtensionMask = std::array<uint8_t, 128>;
ExtensionMask extension_mask(const Agent* agent);

}  // namespace tercel::hsa
