#include "devices/cpu/grid.h"

#include <algorithm>

#include "core/base/thread_pool.h"

namespace tercel::cpu {
namespace {

uint64_t whole_waves(uint64_t groups, const Code& code) {
  return code.reach == Reach::pack ? align_up(groups, code.lanes) : groups;
}

}  // namespace

Grid::Grid(const Dispatch& dispatch)
    : dispatch(dispatch),
      code(static_cast<const Code&>(*dispatch.code)),
      groups(in_code_order(dispatch.packet.groups(), code.swaps_axes)),
      total(groups[0] * groups[1] * groups[2]),
      // Groups that wait for earlier ones would leave all but the first stretch idle.
      stretches_(code.polls || dispatch.cooperative ? 1 : std::clamp<uint64_t>(total, 1, thread_count())) {
  const uint64_t length = whole_waves(divide_up(total, stretches_.size()), code);
  for (uint64_t first = 0; Stretch& stretch : stretches_) {
    stretch.next.store(first, std::memory_order_relaxed);
    stretch.end = first += std::min(length, total - first);
  }
}

Grid::Share Grid::claim() {
  const size_t home = thread_index();
  for (size_t i = 0; i < stretches_.size() && !error.failed(); ++i) {
    auto& [next, end] = stretches_[(home + i) % stretches_.size()];
    for (uint64_t first = next.load(std::memory_order_relaxed); first < end;) {
      // Long runs keep the prefetchers busy, and ever shorter ones let the threads finish together. A group
      // that polls would wait for the whole of another thread's run.
      const uint64_t wanted = code.polls ? 1 : divide_up(end - first, 8 * thread_count() / stretches_.size());
      const uint64_t count = std::min(whole_waves(wanted, code), end - first);
      if (next.compare_exchange_weak(first, first + count, std::memory_order_relaxed)) return {first, count};
    }
  }
  return {total, 0};
}

bool Grid::has_unclaimed() const {
  return !error.failed() &&
         std::ranges::any_of(stretches_, [](const Stretch& it) { return it.next < it.end; });
}

}  // namespace tercel::cpu
