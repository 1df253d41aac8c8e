#include "test/kernels/random/races.h"

namespace random_kernel {

void Races::begin_group() {
  group_start_ = steps_.size();
  local_.clear();
}

void Races::note(size_t member, Access access, const Array& array, Place place) {
  std::vector<Event>& events = (array.is_global() ? global_ : local_)[{place.array, place.element}];
  require(array.is_global() || access == Access::store || !events.empty(),
          "a read of undefined local memory");
  const Event event{steps_.size() - 1, member, access, array.is_volatile && access != Access::atomic};
  for (const Event& earlier : events) require(may_follow(earlier, event), "a race");
  if (access == Access::store) events.clear();
  events.push_back(event);
}

bool Races::may_follow(const Event& earlier, const Event& later) const {
  const bool alike = earlier.access == later.access;
  // Loads commute, and so do atomics, since the generator gives an exchanged array only additions.
  if (alike && later.access != Access::store) return true;
  if (earlier.step < group_start_) return false;
  if (earlier.member == later.member) return true;
  if (alike && earlier.step == later.step) return false;
  const bool both_volatile = earlier.is_volatile && later.is_volatile;
  for (size_t i = earlier.step; i <= later.step; ++i) {
    const Step& step = steps_[i];
    if ((step.syncs || both_volatile) && step.members[earlier.member] && step.members[later.member])
      return true;
  }
  return false;
}

}  // namespace random_kernel
