#include "test/hsa/support.h"

#include <fstream>
#include <sstream>

hsa_signal_t make_signal(int64_t value) {
  hsa_signal_t signal{};
  OK(hsa_signal_create(value, 0, nullptr, &signal));
  return signal;
}

int64_t await(hsa_signal_t signal) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
}

std::string kernel_code() {
  std::ostringstream bytes;
  bytes << std::ifstream(KERNELS, std::ios::binary).rdbuf();
  return bytes.str();
}

Runtime::Runtime() {
  OK(hsa_init());
  for (hsa_agent_t agent : collect<hsa_agent_t>(hsa_iterate_agents))
    (query<hsa_device_type_t>(hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE) == HSA_DEVICE_TYPE_GPU
         ? gpu
         : host) = agent;
}

Runtime::~Runtime() { hsa_shut_down(); }

hsa_region_t Runtime::region_with(uint32_t flag) const {
  for (hsa_region_t region : collect<hsa_region_t>(hsa_agent_iterate_regions, gpu))
    if (query<uint32_t>(hsa_region_get_info, region, HSA_REGION_INFO_GLOBAL_FLAGS) & flag) return region;
  FAIL("no region has the flag " << flag);
  return {};
}

hsa_executable_t Runtime::load_kernels() const {
  std::string code = kernel_code();
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};
  OK(hsa_code_object_reader_create_from_memory(code.data(), code.size(), &reader));
  OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                               &executable));
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
  OK(hsa_executable_freeze(executable, nullptr));
  OK(hsa_code_object_reader_destroy(reader));
  return executable;
}

hsa_executable_symbol_t Runtime::symbol(hsa_executable_t executable, const std::string& name) const {
  hsa_executable_symbol_t found{};
  OK(hsa_executable_get_symbol_by_name(executable, name.c_str(), &gpu, &found));
  return found;
}
