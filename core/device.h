// What a device implements, and the list of devices that the process has.
#pragma once

#include <optional>
#include <string>

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/memory/kind.h"

namespace tercel {

class Kernel;
class Pager;
class Queue;
struct Geometry;
struct KernelInfo;

struct DeviceInfo {
  std::string kind;  // as TERCEL_DEVICE names it
  std::string name;  // of the hardware
  std::string vendor;
  uint32_t vendor_id = 0;   // PCI
  std::string arch;         // the gfx target that the device presents
  std::string code_target;  // all about the hardware that affects compiled kernels
  bool is_host_processor = false;
  bool shares_host_memory = false;  // kernels reach all host memory, and the host all device memory
  bool has_cooperative_launch = true;
  uint32_t compute_units = 0;
  uint32_t clock_mhz = 0;
  uint32_t wave_size = 0;  // the default of `arch`; each kernel has its own
  uint32_t max_group_size = 0;
  uint32_t group_memory_bytes = 0;
  uint32_t private_memory_bytes = 0;  // per work-item
  uint32_t cache_line_bytes = 0;
  uint64_t cache_bytes = 0;  // of the last level
  uint64_t memory_bytes = 0;
};

// One compiled kernel, in the form that its device runs.
class DeviceCode : Pinned {
 public:
  virtual ~DeviceCode() = default;

  bool posts_host_calls = false;  // most kernels have the argument for them, and never do
  bool polls = true;              // it may wait for other work through memory, as far as the device can tell
  bool has_loops = true;
  uint64_t optimize_ns = 0;  // about how long it takes to compile the kernel with optimisation
};

// Variants of the code with which a kernel can start, before it is optimised for a launch.
struct QuickVariants {
  std::optional<uint32_t> best;  // empty if the device has no quicker way to compile
  uint32_t for_any_launch = 0;   // for when the launch is not known
};

// Thread-safe, and lives as long as the process.
class Device : Pinned {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  // Frontends use these through address_space(). release() undoes allocate() or pin().
  virtual Result<std::byte*> allocate(MemoryKind kind, size_t size) = 0;
  virtual Status pin(std::byte* base, size_t size) = 0;
  virtual void release(MemoryKind kind, std::byte* base, size_t size) = 0;
  virtual uint64_t free_bytes() const = 0;

  // Null if the device has no virtual memory and shares none with other processes.
  virtual Pager* pager() { return nullptr; }

  virtual Result<Ref<Queue>> create_queue() = 0;

  // What limits the groups that a compute unit holds, besides DeviceInfo. Frontends use resident_groups().
  virtual Result<uint32_t> max_resident_groups(Kernel& /*kernel*/, uint32_t /*group_size*/,
                                               uint32_t /*dynamic_group_bytes*/) const {
    return UINT32_MAX;
  }

  // Which specialization of a kernel runs this launch. Only the device's code generator reads the number.
  // `kernarg` is as much of the segment as is known.
  virtual uint32_t variant_for(const Kernel& kernel, const Geometry& geometry, Bytes kernarg) const = 0;

  // For launches of that variant, or else for the usual kind.
  virtual QuickVariants quick_variants(const KernelInfo& /*kernel*/,
                                       std::optional<uint32_t> /*variant*/) const {
    return {};
  }

  // Makes the output of the device's code generator ready to run.
  virtual Result<Ref<DeviceCode>> load_code(Bytes generated) = 0;
};

// The devices that TERCEL_DEVICE and TERCEL_ARCH ask for, opened on the first call. Never empty.
Result<std::span<Device* const>> devices();

// One way to run kernels. The list is defined beside the devices, so the core knows none by name.
struct DeviceKind {
  std::string_view name;
  // Opens new devices that present `arch`, or says why there are none.
  Result<std::vector<Device*>> (*open)(std::string_view arch);
};

// In order of preference: by default the first kind that opens is used.
std::span<const DeviceKind> device_kinds();

}  // namespace tercel
