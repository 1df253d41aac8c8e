// Start-up and shut-down, and what concerns the whole system.
#include "api/hsa/runtime.h"

#include <algorithm>

#include "api/hsa/agent.h"
#include "core/notifier.h"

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

Result<const char*> extension_name(uint16_t extension) {
  switch (extension) {
  case HSA_EXTENSION_FINALIZER: return "HSA_EXTENSION_FINALIZER";
  case HSA_EXTENSION_IMAGES: return "HSA_EXTENSION_IMAGES";
  case HSA_EXTENSION_PERFORMANCE_COUNTERS: return "HSA_EXTENSION_PERFORMANCE_COUNTERS";
  case HSA_EXTENSION_PROFILING_EVENTS: return "HSA_EXTENSION_PROFILING_EVENTS";
  case HSA_EXTENSION_AMD_PROFILER: return "HSA_EXTENSION_AMD_PROFILER";
  case HSA_EXTENSION_AMD_LOADER: return "HSA_EXTENSION_AMD_LOADER";
  case HSA_EXTENSION_AMD_AQLPROFILE: return "HSA_EXTENSION_AMD_AQLPROFILE";
  default: return decline(HSA_STATUS_ERROR_INVALID_ARGUMENT, "there is no extension {:#x}", extension);
  }
}

// Tercel has none of the extensions that come as a table of functions.
Status extension_supported(uint16_t extension, bool* result) {
  TRY(extension_name(extension));
  return put_result(result, false);
}

Status extension_table(uint16_t extension) {
  const char* name = TRY(extension_name(extension));
  return decline(HSA_STATUS_ERROR_INVALID_ARGUMENT, "{} is not supported", name);
}

Status system_info(uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR: return out.put<uint16_t>(version_major);
  case HSA_SYSTEM_INFO_VERSION_MINOR: return out.put<uint16_t>(version_minor);
  case HSA_SYSTEM_INFO_TIMESTAMP: return out.put<uint64_t>(now_ns());
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: return out.put<uint64_t>(std::nano::den);
  case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: return out.put<uint64_t>(UINT64_MAX);
  case HSA_SYSTEM_INFO_ENDIANNESS: return out.put<hsa_endianness_t>(HSA_ENDIANNESS_LITTLE);
  case HSA_SYSTEM_INFO_MACHINE_MODEL: return out.put<hsa_machine_model_t>(HSA_MACHINE_MODEL_LARGE);
  case HSA_SYSTEM_INFO_EXTENSIONS: return out.put<ExtensionMask>({});
  case HSA_AMD_SYSTEM_INFO_BUILD_VERSION: return out.put<const char*>("Tercel " TERCEL_VERSION);
  case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: return out.put<bool>(false);
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    return out.put<bool>(
        std::ranges::all_of(agents(), [](const Agent* agent) { return agent->info.shares_host_memory; }));
  default: return unknown_attribute(attribute);
  }
}

}  // namespace

bool initialized() { return immortal<Runtime>().users > 0; }

void announce_memory_fault(hsa_agent_t agent) {
  hsa_amd_event_t event{.event_type = HSA_AMD_GPU_MEMORY_FAULT_EVENT};
  event.memory_fault = {
      .agent = agent,
      .fault_reason_mask = HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT | HSA_AMD_MEMORY_FAULT_IMPRECISE};
  for (const Ref<EventHandler>& handler : handles<EventHandler>().all())
    handler->function(&event, handler->data);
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
    release_memory();
    retire_all<EventHandler>();
    return {};
  });
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* value) {
  return entry(__func__, [&] { return system_info(attribute, Answer(value)); });
}

hsa_status_t hsa_extension_get_name(uint16_t extension, const char** name) {
  return entry(__func__, [&]() -> Status { return put_result(name, TRY(extension_name(extension))); });
}

hsa_status_t hsa_system_extension_supported(uint16_t extension, uint16_t, uint16_t, bool* result) {
  return entry(__func__, [&] { return extension_supported(extension, result); });
}

hsa_status_t hsa_system_major_extension_supported(uint16_t extension, uint16_t, uint16_t* minor,
                                                  bool* result) {
  return entry(__func__, [&]() -> Status {
    TRY(put_result(minor, 0));
    return extension_supported(extension, result);
  });
}

hsa_status_t hsa_agent_extension_supported(uint16_t extension, hsa_agent_t agent, uint16_t, uint16_t,
                                           bool* result) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(agent));
    return extension_supported(extension, result);
  });
}

hsa_status_t hsa_agent_major_extension_supported(uint16_t extension, hsa_agent_t agent, uint16_t,
                                                 uint16_t* minor, bool* result) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(agent));
    TRY(put_result(minor, 0));
    return extension_supported(extension, result);
  });
}

hsa_status_t hsa_system_get_extension_table(uint16_t extension, uint16_t, uint16_t, void*) {
  return entry(__func__, [&] { return extension_table(extension); });
}

hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t, size_t, void*) {
  return entry(__func__, [&] { return extension_table(extension); });
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void* data) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(handler, "the handler"));
    handles<EventHandler>().insert(std::make_shared<EventHandler>(EventHandler{handler, data}));
    return {};
  });
}
