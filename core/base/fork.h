// A child of fork() has none of its parent's threads, and no driver serves it. So once a device has been put
// to work, only the process that did so can use the runtime.
#pragma once

#include "core/base/error.h"

namespace tercel {

// Called before a queue runs anything, a lasting thread starts or a driver is opened.
void bind_to_process();

// Fails in a child that was forked after that.
Status check_not_forked();

}  // namespace tercel
