#include "devices/rocm/scratch.h"

namespace tercel::rocm {
namespace {

constexpr uint64_t max_kept_bytes = 140 << 20;

// Groups are dealt to the shader engines by their compute units, of which some may have one more. From gfx10
// on they are dealt in runs of 256 work-items or 16 groups.
uint64_t groups_on_one_engine(const Node& node, const DispatchPacket& packet, uint64_t items) {
  uint64_t groups = 1;
  for (uint64_t along_axis : packet.groups()) groups = std::min<uint64_t>(groups * along_axis, UINT32_MAX);
  const uint64_t share =
      divide_up(groups * divide_up(node.compute_units(), node.engines()), node.compute_units());
  return node.generation() == 9 ? share : std::max(share, std::min<uint64_t>(divide_up(256, items), 16));
}

}  // namespace

ScratchPlan::ScratchPlan(const Node& node, const DispatchPacket& packet, uint32_t wave_size) {
  const ScratchFormat format = ScratchFormat::of(node.generation());
  const uint64_t items = uint64_t{packet.group[0]} * packet.group[1] * packet.group[2];
  wave_bytes_ = align_up(uint64_t{packet.private_bytes} * wave_size, format.granule);
  group_waves_ = divide_up(items, wave_size);
  waves_ = align_up(node.compute_units(), node.engines()) * node.scratch_waves_per_unit;
  is_used_once = bytes() > max_kept_bytes;
  if (is_used_once)
    waves_ = std::min(waves_, groups_on_one_engine(node, packet, items) * group_waves_ * node.engines());
  // The descriptor has 32 bits for the size, and 12 for the count.
  while ((bytes() / node.chiplets > UINT32_MAX ||
          waves_ / format.shares(node.engines(), node.chiplets) >> ScratchFormat::wave_count_bits) &&
         shrink(node))
    continue;
}

bool ScratchPlan::shrink(const Node& node) {
  const uint64_t each = waves_ / node.engines();
  if (each <= group_waves_) return false;
  waves_ = std::max(each / 2, group_waves_) * node.engines();
  return is_used_once = true;
}

QueueRecord::Scratch ScratchPlan::describe(const Node& node, uint64_t base) const {
  const ScratchFormat format = ScratchFormat::of(node.generation());
  const auto halves = std::bit_cast<std::array<uint32_t, 2>>(base);
  const auto chiplet_bytes = static_cast<uint32_t>(align_up(bytes(), page_bytes) / node.chiplets);
  return {.ring_size = static_cast<uint32_t>(waves_ / format.shares(node.engines(), node.chiplets) |
                                             wave_bytes_ / format.granule << ScratchFormat::wave_count_bits),
          .descriptor = {halves[0], halves[1] | format.swizzle, chiplet_bytes, format.last_word},
          .base = halves,
          .bytes = {chiplet_bytes},
          .wave64_lane_bytes = static_cast<uint32_t>(wave_bytes_ / 64)};
}

}  // namespace tercel::rocm
