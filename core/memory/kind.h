// The kinds of memory that a device provides.
#pragma once

#include <cstdint>

namespace tercel {

enum class MemoryKind : uint8_t {
  device,      // the device's own; the host may touch it only if DeviceInfo::shares_host_memory
  host,        // pinned, and reached by the host and every device
  managed,     // reached by all, and free to migrate
  registered,  // the program's own host memory, made reachable; never freed by Tercel
  image,       // a loaded program's variables and kernel descriptors, in device memory
};

// Whether such memory is one device's own. Managed memory is not.
inline bool is_on_device(MemoryKind kind) { return kind == MemoryKind::device || kind == MemoryKind::image; }

}  // namespace tercel
