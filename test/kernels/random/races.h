// Checks that what lanes exchange has one right answer on a GPU. Two work-items may touch an element, one of
// them to write it, only if they pass a fence or barrier together in between. If both accesses are volatile,
// any step that they take together will do, since the compiler keeps such accesses in order.
#pragma once

#include <bitset>

#include "test/kernels/random/program.h"

namespace random_kernel {

// Some of a group's work-items, by flat local id.
using Members = std::bitset<256>;

// Watches one launch, whose groups run one after another.
class Races {
 public:
  void begin_group();
  void begin_step(const Members& members, bool syncs) { steps_.push_back({members, syncs}); }

  // An access in the current step, through `array`. Throws InvalidProgram if it races, or if it reads local
  // memory that the group has not written.
  void note(size_t member, Access access, const Array& array, Place place);

 private:
  struct Step {
    Members members;
    bool syncs;
  };
  struct Event {
    size_t step, member;
    Access access;
    bool is_volatile;
  };
  // The last store to each element, and the accesses since.
  using History = std::map<std::pair<int, size_t>, std::vector<Event>>;

  bool may_follow(const Event& earlier, const Event& later) const;

  std::vector<Step> steps_;
  size_t group_start_ = 0;  // the current group's first step
  History global_, local_;
};

}  // namespace random_kernel
