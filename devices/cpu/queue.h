// The cpu device's queues.
#pragma once

#include "core/queue/queue.h"

namespace tercel::cpu {

// A queue has a thread of its own while it has work, so it can block without holding up any other.
Ref<Queue> make_queue();

}  // namespace tercel::cpu
