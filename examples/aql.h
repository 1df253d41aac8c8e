// The first HSA GPU agent, with an AQL queue and the kernel of scan_kernel.hip.
#pragma once

#include <fcntl.h>
#include <hsa/hsa.h>
#include <unistd.h>

#include <cstring>

#include "check.h"

class Aql {
 public:
  explicit Aql(const char* code_file) {
    CHECK(hsa_init());
    hsa_iterate_agents(find_gpu, &gpu_);
    hsa_agent_iterate_regions(gpu_, find_kernarg_region, &region_);
    CHECK(
        hsa_queue_create(gpu_, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue_));
    CHECK(hsa_signal_create(0, 0, nullptr, &pending_));

    int file = open(code_file, O_RDONLY);
    if (file < 0) std::perror(code_file);
    hsa_code_object_reader_t reader{};
    hsa_executable_t executable{};
    CHECK(hsa_code_object_reader_create_from_file(file, &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, "", &executable));
    CHECK(hsa_executable_load_agent_code_object(executable, gpu_, reader, "", nullptr));
    CHECK(hsa_executable_freeze(executable, ""));
    CHECK(hsa_executable_get_symbol_by_name(executable, "scan_step.kd", &gpu_, &kernel_));
    close(file);
  }

  // Releases all that was created.
  ~Aql() { hsa_shut_down(); }

  // Memory that the host and the agent both reach.
  void* allocate(size_t size) const {
    void* memory = nullptr;
    CHECK(hsa_memory_allocate(region_, size, &memory));
    return memory;
  }

  // Queues out[i] = in[i] + in[i - stride] for `count` elements, a multiple of 256. At most 64 steps may be
  // queued between waits.
  void scan_step(const uint64_t* in, uint64_t* out, uint32_t count, uint32_t stride) {
    struct Arguments {
      const uint64_t* in;
      uint64_t* out;
      uint32_t stride;
    } arguments{in, out, stride};
    // The kernel's hidden arguments follow its own, and this one needs them only to be zero.
    uint32_t kernarg_size = kernel_info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE);
    void* kernarg = std::memset(allocate(kernarg_size), 0, kernarg_size);
    std::memcpy(kernarg, &arguments, offsetof(Arguments, stride) + sizeof stride);

    hsa_signal_add_relaxed(pending_, 1);
    uint64_t index = hsa_queue_add_write_index_relaxed(queue_, 1);
    auto& packet = static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address)[index % queue_->size];
    packet.setup = 1;  // dimensions
    packet.workgroup_size_x = 256;
    packet.grid_size_x = count;
    packet.workgroup_size_y = packet.workgroup_size_z = packet.grid_size_y = packet.grid_size_z = 1;
    packet.private_segment_size =
        kernel_info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE);
    packet.group_segment_size = kernel_info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE);
    packet.kernel_object = kernel_info<uint64_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
    packet.kernarg_address = kernarg;
    packet.completion_signal = pending_;

    // The header goes last. Its barrier bit makes the packet wait for those before it.
    constexpr uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(&packet.header, header, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue_->doorbell_signal, index);
  }

  void wait() const {
    CHECK(
        hsa_signal_wait_scacquire(pending_, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_BLOCKED));
  }

 private:
  static hsa_status_t find_gpu(hsa_agent_t agent, void* result) {
    hsa_device_type_t type{};
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
    *static_cast<hsa_agent_t*>(result) = agent;
    return HSA_STATUS_INFO_BREAK;
  }

  static hsa_status_t find_kernarg_region(hsa_region_t region, void* result) {
    uint32_t flags = 0;
    CHECK(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
    if (!(flags & HSA_REGION_GLOBAL_FLAG_KERNARG)) return HSA_STATUS_SUCCESS;
    *static_cast<hsa_region_t*>(result) = region;
    return HSA_STATUS_INFO_BREAK;
  }

  template <class T>
  T kernel_info(hsa_executable_symbol_info_t attribute) const {
    T value{};
    CHECK(hsa_executable_symbol_get_info(kernel_, attribute, &value));
    return value;
  }

  hsa_agent_t gpu_{};
  hsa_region_t region_{};
  hsa_queue_t* queue_ = nullptr;
  hsa_signal_t pending_{};  // counts the packets that have not ended
  hsa_executable_symbol_t kernel_{};
};
