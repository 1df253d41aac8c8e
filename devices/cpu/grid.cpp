#include "devices/cpu/grid.h"

#include <algorithm>

#include "core/base/thread_pool.h"
#include "core/program/promotion.h"

namespace tercel::cpu {
namespace {

// Few enough that quick code soon tells its heat, and soon hands over.
constexpr uint64_t max_quick_share = 16;

// The dispatch keeps either alive.
const Code& best_code(const Dispatch& dispatch) {
  const Ref<DeviceCode> optimized = dispatch.promotion ? dispatch.promotion->optimized() : nullptr;
  return static_cast<const Code&>(optimized ? *optimized : *dispatch.code);
}

uint64_t whole_waves(uint64_t groups, const Code& code) {
  return code.reach == Reach::pack ? align_up(groups, code.lanes) : groups;
}

}  // namespace

Grid::Grid(const Dispatch& dispatch, uint64_t finished)
    : dispatch(dispatch),
      code(best_code(dispatch)),
      promotion(&code == dispatch.code.get() ? dispatch.promotion.get() : nullptr),
      groups(in_code_order(dispatch.packet.groups(), code.swaps_axes)),
      total(groups[0] * groups[1] * groups[2]),
      finished_(finished),
      // Groups that wait for earlier ones would leave all but the first stretch idle.
      stretches_(code.polls || dispatch.cooperative || promotion
                     ? 1
                     : std::clamp<uint64_t>(total, 1, thread_count())) {
  const uint64_t length = whole_waves(divide_up(total, stretches_.size()), code);
  for (uint64_t first = 0; Stretch& stretch : stretches_) {
    stretch.next.store(first, std::memory_order_relaxed);
    stretch.end = first += std::min(length, total - first);
  }
}

Grid::Share Grid::claim() {
  const size_t home = thread_index();
  for (size_t i = 0; i < stretches_.size() && !is_over(); ++i) {
    auto& [next, end] = stretches_[(home + i) % stretches_.size()];
    for (uint64_t first = next.load(std::memory_order_relaxed); first < end;) {
      // Long runs keep the prefetchers busy, and ever shorter ones let the threads finish together. A group
      // that polls would wait for the whole of another thread's run.
      const uint64_t wanted = code.polls ? 1 : divide_up(end - first, 8 * thread_count() / stretches_.size());
      const uint64_t count =
          std::min(promotion ? std::min(wanted, max_quick_share) : whole_waves(wanted, code), end - first);
      if (next.compare_exchange_weak(first, first + count, std::memory_order_relaxed)) return {first, count};
    }
  }
  return {total, 0};
}

bool Grid::is_over() const { return error.failed() || (may_hand_over && promotion->optimized()); }

bool Grid::is_finished(Dim3<uint32_t> group) const {
  if (!finished_) return false;
  const auto [x, y, z] = in_code_order(group, code.swaps_axes);
  const Dim3<uint64_t> counts = dispatch.packet.groups();
  return (z * counts[1] + y) * counts[0] + x < finished_;
}

bool Grid::has_unclaimed() const {
  return !is_over() && std::ranges::any_of(stretches_, [](const Stretch& it) { return it.next < it.end; });
}

}  // namespace tercel::cpu
