// A wait for another thread: spin for a moment, then sleep in the kernel.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "core/base/types.h"

namespace tercel {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
inline constexpr Deadline forever = Deadline::max();

// The time base of every timestamp, in nanoseconds.
inline uint64_t now_ns() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

// Wakes threads that wait for a condition on atomics. Change the state, then call notify().
class Notifier : Pinned {
 public:
  // Costs one fence while nobody sleeps.
  void notify();

  // Returns whether `ready` became true before the deadline.
  template <class Predicate>
  bool wait(Predicate ready, Deadline deadline = forever) {
    if (ready()) return true;
    // Yielding lets the thread that we wait for have this core.
    for (Deadline end = std::min(deadline, Clock::now() + spin_time); Clock::now() < end;) {
      std::this_thread::yield();
      if (ready()) return true;
    }
    for (;;) {
      uint32_t epoch = announce();
      if (ready()) return true;
      if (!sleep(epoch, deadline)) return ready();
    }
  }

 private:
  // About what a sleep and its wake-up cost.
  static constexpr std::chrono::microseconds spin_time{50};

  uint32_t announce();
  bool sleep(uint32_t epoch, Deadline deadline);

  std::atomic<uint32_t> epoch_ = 0;  // odd while a thread may be asleep
};

}  // namespace tercel
