// HSA, with packets written straight into an AQL queue. The kernels are HIP's.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <stdexcept>

#include "bench/runtime.h"

namespace bench {
namespace {

constexpr uint32_t queue_size = 256, kernarg_bytes = 512;

void check(hsa_status_t status) {
  const char* text = "an unknown error";
  if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
  hsa_status_string(status, &text);
  throw std::runtime_error(text);
}

// The first object whose attribute has one of the bits of `mask`.
template <class Handle, auto get_info, auto attribute, uint32_t mask>
Handle first(auto iterate, auto... parent) {
  Handle found{};
  auto keep = [](Handle handle, void* result) {
    uint32_t value = 0;
    get_info(handle, attribute, &value);
    *static_cast<Handle*>(result) = handle;
    return value & mask ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
  };
  check(iterate(parent..., keep, &found));
  return found;
}

class Hsa final : public Runtime {
 public:
  Hsa() {
    check(hsa_init());
    gpu_ = first<hsa_agent_t, hsa_agent_get_info, HSA_AGENT_INFO_FEATURE, HSA_AGENT_FEATURE_KERNEL_DISPATCH>(
        hsa_iterate_agents);
    check(hsa_queue_create(gpu_, queue_size, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX,
                           &queue_));
    check(hsa_signal_create(0, 0, nullptr, &pending_));
    kernargs_ = allocate<HSA_REGION_GLOBAL_FLAG_KERNARG>(queue_size * kernarg_bytes);

    int file = open(KERNEL_MODULE, O_RDONLY);
    hsa_code_object_reader_t reader{};
    check(hsa_code_object_reader_create_from_file(file, &reader));
    check(
        hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, "", &executable_));
    check(hsa_executable_load_agent_code_object(executable_, gpu_, reader, "", nullptr));
    check(hsa_executable_freeze(executable_, ""));
    check(hsa_code_object_reader_destroy(reader));
    close(file);
  }

  std::string device_name() override {
    std::array<char, 64> name{};
    check(hsa_agent_get_info(gpu_, static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_PRODUCT_NAME),
                             name.data()));
    return name.data();
  }

  void upload(std::span<const std::byte> bytes) override {
    buffers_.push_back(allocate<HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED>(bytes.size()));
    check(hsa_memory_copy(buffers_.back(), bytes.data(), bytes.size()));
  }

  void download(Buffer buffer, std::span<std::byte> bytes) override {
    check(hsa_memory_copy(bytes.data(), buffers_[buffer.index], bytes.size()));
  }

  std::function<void(bool)> pinned_copy(size_t size) override {
    std::byte* device = allocate<HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED>(size);
    std::byte* host = allocate<HSA_REGION_GLOBAL_FLAG_FINE_GRAINED>(size);
    return [=, this](bool to_device) {
      hsa_signal_add_relaxed(pending_, 1);
      check(hsa_amd_memory_async_copy(to_device ? device : host, gpu_, to_device ? host : device, gpu_, size,
                                      0, nullptr, pending_));
    };
  }

  void enqueue(const Launch& launch) override {
    if (unfinished_ == queue_size) finish();
    ++unfinished_;
    uint64_t index = hsa_queue_add_write_index_relaxed(queue_, 1);
    // The hidden arguments of these kernels need only be zero.
    auto* kernarg = static_cast<std::byte*>(
        std::memset(kernargs_ + index % queue_size * kernarg_bytes, 0, kernarg_bytes));
    size_t end = 0;
    auto append = [&](auto value) {
      end = (end + sizeof value - 1) / sizeof value * sizeof value + sizeof value;
      std::memcpy(kernarg + end - sizeof value, &value, sizeof value);
    };
    for (const auto& argument : launch.arguments)
      std::visit([&](auto value) { append(passed(value)); }, argument);

    auto& packet = static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address)[index % queue_size];
    packet = blank_packet(launch.kernel);
    packet.workgroup_size_x = launch.group[0];
    packet.workgroup_size_y = launch.group[1];
    packet.grid_size_x = launch.groups[0] * launch.group[0];
    packet.grid_size_y = launch.groups[1] * launch.group[1];
    packet.kernarg_address = kernarg;
    hsa_signal_add_relaxed(pending_, 1);
    std::atomic_ref(packet.header)
        .store(HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                   HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                   HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
               std::memory_order_release);
    hsa_signal_store_screlease(queue_->doorbell_signal, index);
  }

  void finish() override {
    unfinished_ = 0;
    if (hsa_signal_wait_scacquire(pending_, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_BLOCKED))
      throw std::runtime_error("a dispatch failed");
  }

 private:
  template <uint32_t flag>
  std::byte* allocate(size_t size) const {
    void* memory = nullptr;
    check(hsa_memory_allocate(first<hsa_region_t, hsa_region_get_info, HSA_REGION_INFO_GLOBAL_FLAGS, flag>(
                                  hsa_agent_iterate_regions, gpu_),
                              size, &memory));
    return static_cast<std::byte*>(memory);
  }

  uintptr_t passed(Buffer buffer) const { return reinterpret_cast<uintptr_t>(buffers_[buffer.index]); }
  static int passed(int scalar) { return scalar; }
  static float passed(float scalar) { return scalar; }

  // With all that is the same in each launch of the kernel.
  const hsa_kernel_dispatch_packet_t& blank_packet(const std::string& kernel) {
    hsa_kernel_dispatch_packet_t& packet = packets_[kernel];
    if (packet.kernel_object) return packet;
    packet = {.header = HSA_PACKET_TYPE_INVALID,
              .setup = 2,
              .workgroup_size_z = 1,
              .grid_size_z = 1,
              .completion_signal = pending_};
    hsa_executable_symbol_t symbol{};
    check(hsa_executable_get_symbol_by_name(executable_, (kernel + ".kd").c_str(), &gpu_, &symbol));
    auto get = [&](auto attribute, auto& field) {
      check(hsa_executable_symbol_get_info(symbol, attribute, &field));
    };
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, packet.kernel_object);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, packet.group_segment_size);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, packet.private_segment_size);
    return packet;
  }

  hsa_agent_t gpu_{};
  hsa_queue_t* queue_ = nullptr;
  hsa_signal_t pending_{};
  hsa_executable_t executable_{};
  std::byte* kernargs_ = nullptr;  // a segment for each slot of the queue
  uint32_t unfinished_ = 0;
  std::map<std::string, hsa_kernel_dispatch_packet_t> packets_;
  std::vector<std::byte*> buffers_;
};

}  // namespace

std::unique_ptr<Runtime> open_runtime(std::string_view /*benchmark*/) { return std::make_unique<Hsa>(); }

}  // namespace bench
