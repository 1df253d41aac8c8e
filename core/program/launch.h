// Turns a kernel, a geometry and arguments into a Dispatch, checking them against the kernel and the device.
#pragma once

#include "core/program/program.h"
#include "core/queue/command.h"

namespace tercel {

struct Geometry {
  Dim3<uint64_t> grid{1, 1, 1};  // in work-items; the last group of a dimension may be partial
  Dim3<uint64_t> group{1, 1, 1};
  Dim3<uint64_t> offset{};
  uint32_t dimensions = 3;
};

// The dimensions that the packet does not use are 1, whatever it holds there.
Geometry geometry_of(const DispatchPacket& packet);

// `arguments` is the start of the kernarg segment, with each explicit argument at its ArgumentInfo::offset.
// The hidden arguments are added. `dynamic_group_bytes` follow the kernel's static group memory.
// Compiles the kernel if this is its first launch.
Result<Dispatch> make_dispatch(const Ref<Kernel>& kernel, const Geometry& geometry, Bytes arguments,
                               uint64_t dynamic_group_bytes);

// The same for a packet that the program wrote, whose kernarg segment is complete. It stays where it is if
// the device shares the host's memory.
Result<Dispatch> make_dispatch(const DispatchPacket& packet);

}  // namespace tercel
