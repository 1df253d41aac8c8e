// Stream handles.
#pragma once

#include "api/hip/device/context.h"

namespace tercel::hip {

// Also knows the current device's null stream and the calling thread's own, which null means in a _spt call.
Result<Ref<Stream>> lookup(hipStream_t handle);

// The handle, with null taken as the calling thread's stream.
inline hipStream_t per_thread(hipStream_t handle = nullptr) {
  return handle ? handle : reinterpret_cast<hipStream_t>(per_thread_stream);
}

// Calls a function of the program's, with the context's device current.
struct Task;
struct hipHostNodeParams;
Result<Task> host_task(const hipHostNodeParams& call, const Context& context);

void destroy_streams(const Context& context);

}  // namespace tercel::hip
