// Turns a kernel, a geometry and arguments into a Dispatch, checking them against the kernel and the device.
#pragma once

#include "core/program/geometry.h"
#include "core/program/program.h"
#include "core/queue/command.h"

namespace tercel {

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

// These run a program's init or fini kernels, with one work-item each, and wait for them. The caller chooses
// when: the first once the variables are ready, the second once no other kernel of the program is in flight.
Status run_constructors(Program& program);
Status run_destructors(Program& program);

}  // namespace tercel
