// What the preloaded library and the driver agree on.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace tercel::kfdsim {

// Names the folder that stands in for the machine's files in /sys and /dev.
inline constexpr char root_variable[] = "TERCEL_KFDSIM";

// One opening of /dev/kfd or of a render node.
struct NodeFile {
  ino_t identity;
  pid_t opener;
  uint32_t render_minor;  // 0 for /dev/kfd
};

// As the system calls: a failure is a negated errno.
struct Driver {
  long (*ioctl)(const NodeFile& file, uint32_t request, void* argument);
  long (*mmap)(const NodeFile& file, void* place, size_t size, int protection, int flags, uint64_t offset);
};

// Whether the descriptor is a node's. The preloaded library exports this, and the driver's library a Driver.
extern "C" bool tercel_kfdsim_identify(int descriptor, NodeFile* file);

}  // namespace tercel::kfdsim
