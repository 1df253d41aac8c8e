// Puts a queue's kernels, copies and fills on the timeline.
#pragma once

#include "core/device.h"

namespace tercel {

// The queue itself, unless a timeline is being kept.
Ref<Queue> traced(const Device& device, Ref<Queue> queue);

}  // namespace tercel
