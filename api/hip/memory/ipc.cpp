// Memory and events that processes share.
#include <cstring>

#include "api/common/handle_table.h"
#include "api/hip/entry.h"
#include "api/hip/stream/marker.h"
#include "api/hip/stream/shared_event.h"
#include "core/memory/sharing.h"
#include "include/tercel/hip_pool.h"

namespace tercel::hip {
namespace {

constexpr unsigned lazy_peer_access = 1;

struct Contents {
  FileName name;
  uint64_t offset = 0;  // in the allocation
  std::array<uint64_t, 5> unused{};
};

Result<Contents> read(const IpcHandle& handle) {
  auto contents = std::bit_cast<Contents>(handle);
  if (contents.name.is_own()) return fail(hipErrorInvalidContext, "the handle is this process's own");
  return contents;
}

}  // namespace

extern "C" {

hipError_t hipIpcGetMemHandle(IpcHandle* out, void* pointer) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    Range range = TRY(address_space().find(pointer, 0));
    uint64_t offset = range.data - range.allocation->base;
    return put(out, std::bit_cast<IpcHandle>(Contents{TRY(share_allocation(range.allocation)), offset}));
  });
}

// As with AMD's runtime, the result is the pointer that was exported, and not the start of its allocation.
hipError_t hipIpcOpenMemHandle(void** out, IpcHandle handle, unsigned flags) {
  return entry(__func__, [&]() -> Status {
    TRY(put(out, nullptr));
    TRY(check_flags(flags, lazy_peer_access));
    Contents contents = TRY(read(handle));
    Ref<Allocation> allocation = TRY(open_shared(current_context().device, contents.name));
    if (contents.offset < allocation->size) return put(out, allocation->base + contents.offset);
    TRY(close_shared(allocation->base));
    return fail(hipErrorInvalidValue, "the handle is damaged");
  });
}

hipError_t hipIpcCloseMemHandle(void* pointer) {
  return entry(__func__, [&]() -> Status {
    TRY(address_space().find(pointer, 0));
    for (Context* context : contexts()) TRY(wait_for(context->unfinished()));
    return close_shared(pointer);
  });
}

hipError_t hipIpcGetEventHandle(IpcHandle* out, hipEvent_t event) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    Ref<Marker> marker = TRY(failing_as(hipErrorInvalidValue, lookup(event)));
    if (!marker->shared)
      return fail(hipErrorInvalidConfiguration, "the event was not created with hipEventInterprocess");
    return put(out, std::bit_cast<IpcHandle>(Contents{marker->shared->name()}));
  });
}

hipError_t hipIpcOpenEventHandle(hipEvent_t* out, IpcHandle handle) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    Ref<SharedEvent> shared = TRY(SharedEvent::open(TRY(read(handle)).name));
    auto marker =
        std::make_shared<Marker>(current_context(), event_flag::interprocess | event_flag::no_timing, shared);
    return put(out, reinterpret_cast<hipEvent_t>(handles<Marker>().insert(std::move(marker))));
  });
}

}  // extern "C"
}  // namespace tercel::hip
