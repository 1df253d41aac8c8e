// How much scratch, the memory behind waves' private segments, a queue gets.
#pragma once

#include "devices/rocm/firmware.h"
#include "devices/rocm/node.h"

namespace tercel::rocm {

// What a wave of 64 can address on every generation.
inline constexpr uint32_t max_private_bytes = 8191 * 1024 / 64;

class ScratchPlan {
 public:
  // No scratch.
  ScratchPlan() = default;

  // If room for every wave that the GPU can hold is small, the queue keeps that. Otherwise it gets room for
  // this packet's waves, and gives it back after the packet.
  ScratchPlan(const Node& node, const DispatchPacket& packet, uint32_t wave_size);

  // Makes room for half as many waves at once. Fails when each shader engine is down to one group.
  bool shrink(const Node& node);

  uint64_t bytes() const { return waves_ * wave_bytes_; }
  QueueRecord::Scratch describe(const Node& node, uint64_t base) const;

  bool is_used_once = false;

 private:
  uint64_t wave_bytes_ = 0, waves_ = 0, group_waves_ = 0;
};

}  // namespace tercel::rocm
