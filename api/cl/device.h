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
  static constexpr cl_command_queue_properties queue_properties = CL_QUEUE_PROFILING_ENABLE;

  explicit Device(tercel::Device& core) : core(core), info(core.info()) {}

  cl_device_type type() const { return info.is_host_processor ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU; }
  uint64_t max_buffer_bytes() const { return info.memory_bytes / 2; }

  tercel::Device& core;
  const DeviceInfo& info;
};

using DeviceList = std::vector<Ref<Device>>;

// Never empty.
Result<DeviceList> devices_of_type(cl_device_type type);

// The device of `handle`, which must be one of `allowed`. `owner` says whose they are.
Result<Ref<Device>> device_among(const DeviceList& allowed, cl_device_id handle, std::string_view owner);

std::vector<cl_device_id> handles_of(const DeviceList& list);

}  // namespace tercel::cl
