// The core's devices, as OpenCL sees them.
#pragma once

#include "api/cl/object.h"
#include "core/device.h"

namespace tercel::cl {

// Lives as long as the process.
class Device : public Object<Device, cl_device_id, CL_INVALID_DEVICE> {
 public:
  static constexpr std::string_view noun = "device";
  // Of a sub-buffer's origin, in bytes: the size of the largest type, long16.
  static constexpr size_t buffer_alignment = 128;
  static constexpr uint64_t preferred_group_size = 256;
  static constexpr cl_command_queue_properties queue_properties =
      CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

  explicit Device(tercel::Device& core) : core(core), info(core.info()) {}
  // An offline device, which only builds programs. It reports the limits of `model`.
  Device(tercel::Device& model, std::string_view arch);

  cl_device_type type() const { return info.is_host_processor ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU; }
  uint64_t max_buffer_bytes() const { return info.memory_bytes / 2; }
  // Larger constant buffers and program-scope variables work too, but programs size their data by this.
  uint64_t max_constant_bytes() const { return std::min(max_buffer_bytes(), uint64_t{256} << 20); }

  tercel::Device& core;
  const DeviceInfo info;
  const bool available = true;
};

using DeviceList = std::vector<Ref<Device>>;

// Never empty.
Result<DeviceList> devices_of_type(cl_device_type type, bool with_offline = false);

// The device of `handle`, which must be one of `allowed`. `owner` says whose they are.
Result<Ref<Device>> device_among(const DeviceList& allowed, cl_device_id handle, std::string_view owner);

std::vector<cl_device_id> handles_of(const DeviceList& list);

}  // namespace tercel::cl
