// Creating, waiting for and destroying streams.
#pragma once

#include "api/hip/device/context.h"

namespace tercel::hip {

// Waits for the events, lets the pools shrink, and takes the context's failure.
Status synchronize(Context& context, const Events& events);

void destroy_streams(const Context& context);

}  // namespace tercel::hip
