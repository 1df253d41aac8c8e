// Starts Tercel's own threads.
#pragma once

#include <sched.h>

#include <functional>

#include "core/base/error.h"

namespace tercel {

// The processors that the process may use.
const cpu_set_t& process_affinity();

// The thread is detached, runs on any of those processors, and leaves the program's signals to the program.
// A `stack_bytes` of 0 is the default size.
Status start_thread(const char* name, std::function<void()> body, size_t stack_bytes = 0);

}  // namespace tercel
