#include "core/device.h"
#include "devices/cpu/device.h"
#include "devices/cuda/device.h"
#include "devices/rocm/device.h"

namespace tercel {

std::span<const DeviceKind> device_kinds() {
  static constexpr DeviceKind kinds[] = {{"rocm", rocm::open}, {"cuda", cuda::open}, {"cpu", cpu::open}};
  return kinds;
}

}  // namespace tercel
