// Start-up and shut-down, and what concerns the whole system.
#include "api/hsa/runtime.h"

#include <algorithm>

#include "api/hsa/extension.h"
#include "core/base/notifier.h"

namespace tercel::hsa {
namespace {

struct Runtime {
  std::mutex mutex;  // orders start-up and shut-down
  std::atomic<int32_t> users = 0;
};

struct EventHandler {
  hsa_amd_system_event_callback_t function;
  void* data;
};

Status system_info(uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR: return out.put<uint16_t>(version_major);
  case HSA_SYSTEM_INFO_VERSION_MINOR: return out.put<uint16_t>(version_minor);
  case HSA_SYSTEM_INFO_TIMESTAMP: return out.put<uint64_t>(now_ns());
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: return out.put<uint64_t>(std::nano::den);
  case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: return out.put<uint64_t>(UINT64_MAX);
  case HSA_SYSTEM_INFO_ENDIANNESS: return out.put<hsa_endianness_t>(HSA_ENDIANNESS_LITTLE);
  case HSA_SYSTEM_INFO_MACHINE_MODEL: return out.put<hsa_machine_model_t>(HSA_MACHINE_MODEL_LARGE);
  case HSA_SYSTEM_INFO_EXTENSIONS: return out.put<ExtensionMask>(extension_mask(nullptr));
  case HSA_AMD_SYSTEM_INFO_BUILD_VERSION: return out.put<const char*>("Tercel " TERCEL_VERSION);
  case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR: return out.put<uint16_t>(1);
  case HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR: return out.put<uint16_t>(6);  // ROCr 6.3's
  case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED: return out.put<bool>(agents().front()->device->pager());
  case HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED:
  case HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED:
  case HSA_AMD_SYSTEM_INFO_XNACK_ENABLED:
  case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: return out.put<bool>(false);
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    return out.put<bool>(
        std::ranges::all_of(agents(), [](const Agent* agent) { return agent->info.shares_host_memory; }));
  default: return unknown_attribute(attribute);
  }
}

}  // namespace

bool initialized() { return immortal<Runtime>().users > 0; }

bool announce_memory_fault(hsa_agent_t agent) {
  hsa_amd_event_t event{.event_type = HSA_AMD_GPU_MEMORY_FAULT_EVENT};
  event.memory_fault = {
      .agent = agent,
      .fault_reason_mask = HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT | HSA_AMD_MEMORY_FAULT_IMPRECISE};
  bool is_handled = false;
  for (const Ref<EventHandler>& handler : handles<EventHandler>().all())
    is_handled |= handler->function(&event, handler->data) == HSA_STATUS_SUCCESS;
  return is_handled;
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_init() {
  return entry_at_any_time(__func__, []() -> Status {
    auto& [mutex, users] = immortal<Runtime>();
    std::lock_guard lock(mutex);
    if (users == INT32_MAX)
      return reject(HSA_STATUS_ERROR_REFCOUNT_OVERFLOW, "the runtime has {} users", INT32_MAX);
    TRY(open_agents());
    ++users;
    return {};
  });
}

hsa_status_t hsa_shut_down() {
  return entry_at_any_time(__func__, []() -> Status {
    auto& [mutex, users] = immortal<Runtime>();
    std::lock_guard lock(mutex);
    if (users == 0) return decline(HSA_STATUS_ERROR_NOT_INITIALIZED, "the runtime is not running");
    if (--users > 0) return {};
    release_queues();
    release_watches();
    release_signals();
    release_executables();
    release_code_objects();
    release_hsail_programs();
    release_images();
    release_attachments();
    release_pages();
    release_memory();
    retire_all<EventHandler>();
    return {};
  });
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* value) {
  return entry(__func__, [&] { return system_info(attribute, Answer(value)); });
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void* data) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(handler, "the handler"));
    handles<EventHandler>().insert(std::make_shared<EventHandler>(EventHandler{handler, data}));
    return {};
  });
}
