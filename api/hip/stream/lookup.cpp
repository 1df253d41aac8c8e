#include "api/hip/stream/lookup.h"

#include "api/common/handle_table.h"
#include "api/hip/entry.h"
#include "api/hip/thread_state.h"

namespace tercel::hip {

Failure not_a_stream(hipStream_t handle) {
  return fail(hipErrorContextIsDestroyed, "{} is not a live stream", static_cast<void*>(handle));
}

Result<Ref<Stream>> lookup(hipStream_t handle) {
  if (is_per_thread_call()) handle = per_thread(handle);
  if (!handle || handle == reinterpret_cast<hipStream_t>(legacy_stream))
    return current_context().null_stream();
  if (handle == per_thread()) {
    Context& context = current_context();
    Ref<Stream>& stream = thread_state().streams[context.ordinal];
    if (!stream) stream = TRY(Stream::create(context, Stream::Kind::blocking));
    return stream;
  }
  if (Ref<Stream> stream = handles<Stream>().find(handle)) return stream;
  return not_a_stream(handle);
}

}  // namespace tercel::hip
