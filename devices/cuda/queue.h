// A queue on a CUDA stream.
#pragma once

#include "core/queue/queue.h"
#include "devices/cuda/timer.h"

namespace tercel::cuda {

Result<Ref<Queue>> make_queue(Gpu& gpu, Timer& timer);

}  // namespace tercel::cuda
