// The rocm device's queues.
#pragma once

#include "core/memory/staging.h"
#include "core/queue/queue.h"
#include "devices/rocm/flight.h"

namespace tercel::rocm {

// It is cheap, since it holds a ring only while it has work on the GPU.
Ref<Queue> make_queue(Gpu& gpu, StagingPool& staging);

// Runs one flight that has not been prepared, and waits for it.
Status run_alone(Gpu& gpu, const Ref<Flight>& flight, bool cooperative = false);

}  // namespace tercel::rocm
