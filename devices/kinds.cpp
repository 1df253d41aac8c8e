#include "core/device.h"
#include "devices/cpu/device.h"

namespace tercel {

std::span<const DeviceKind> device_kinds() {
  static constexpr DeviceKind kinds[] = {{"cpu", cpu::open}};
  return kinds;
}

}  // namespace tercel
