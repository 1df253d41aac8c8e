// Stream handles.
#pragma once

#include "api/hip/context.h"

namespace tercel::hip {

// Also knows the current device's null stream and the calling thread's own stream.
Result<Ref<Stream>> lookup(hipStream_t handle);

// The handle that a _spt entry point means: there, null is the calling thread's stream.
inline hipStream_t per_thread(hipStream_t handle = nullptr) {
  return handle ? handle : reinterpret_cast<hipStream_t>(per_thread_stream);
}

void destroy_streams(const Context& context);

}  // namespace tercel::hip
