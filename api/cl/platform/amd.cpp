#include "api/cl/platform/amd.h"

#include "api/cl/queue/scheduler.h"
#include "core/formats/target.h"

namespace tercel::cl {
namespace {

// Any two devices can copy between each other.
std::vector<cl_device_id> peers_of(const Device& device) {
  if (!device.available) return {};
  std::vector<cl_device_id> peers = handles_of(*devices_of_type(CL_DEVICE_TYPE_ALL));
  std::erase(peers, device.handle());
  return peers;
}

}  // namespace

Status describe_amd_attribute(const Device& device, cl_device_info query, Answer out) {
  const DeviceInfo& info = device.info;
  switch (query) {
  case CL_DEVICE_BOARD_NAME_AMD: return out.put_text(info.name);
  case CL_DEVICE_GFXIP_MAJOR_AMD: return out.put<cl_uint>(find_target(info.arch)->major);
  case CL_DEVICE_GFXIP_MINOR_AMD: return out.put<cl_uint>(find_target(info.arch)->minor);
  case CL_DEVICE_WAVEFRONT_WIDTH_AMD:
  case CL_DEVICE_SIMD_WIDTH_AMD: return out.put<cl_uint>(info.wave_size);
  case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD: return out.put<size_t>(Device::preferred_group_size);
  case CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD: return out.put<size_t>(info.max_group_size);
  case CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD: return out.put<size_t>(device.max_constant_bytes());
  case CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD: return out.put<cl_uint>(info.group_memory_bytes);
  case CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD: return out.put<cl_uint>(info.cache_line_bytes);
  case CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD: return out.put<cl_uint>(Scheduler::lane_count);
  case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD: {
    // In KiB: all that is free, and the largest buffer that fits there.
    uint64_t free = device.core.free_bytes();
    return out.put<std::array<size_t, 2>>({free >> 10, std::min(free, device.max_buffer_bytes()) >> 10});
  }
  case CL_DEVICE_NUM_P2P_DEVICES_AMD: return out.put<cl_uint>(peers_of(device).size());
  case CL_DEVICE_P2P_DEVICES_AMD: return out.put_list<cl_device_id>(peers_of(device));

  // No device shows how it is divided, and programs divide by these counts.
  case CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD:
  case CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD:
  case CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD:
  case CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD:
  case CL_DEVICE_LOCAL_MEM_BANKS_AMD: return out.put<cl_uint>(1);
  case CL_DEVICE_PCIE_ID_AMD: return out.put<cl_uint>(0);
  case CL_DEVICE_TOPOLOGY_AMD: return out.put<std::array<cl_uint, 6>>({});
  case CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD: return out.put<cl_bool>(CL_FALSE);
  // What turns a profiling time into nanoseconds since 1970.
  case CL_DEVICE_PROFILING_TIMER_OFFSET_AMD:
    return out.put<cl_ulong>(
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - now_ns());
  default: return unknown_query(query);
  }
}

}  // namespace tercel::cl
