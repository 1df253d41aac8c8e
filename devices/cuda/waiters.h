// The driver waits for all of a context's work when it loads a kernel. That would never end if a kernel in
// flight were polling for the new one, so the two are kept apart.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>

#include "core/base/types.h"

namespace tercel::cuda {

// Counts the kernels in flight that may wait for later work. One serves all GPUs, whose streams can wait for
// each other. Thread-safe.
class Waiters : Pinned {
 public:
  // Before such a kernel is issued. Waits for the loads that have begun.
  void add();
  void remove(size_t count);

  // Runs `load` if none are left within `patience`, and lets none start meanwhile. Returns whether it has.
  bool run_without(std::chrono::milliseconds patience, const std::function<void()>& load);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t kernels_ = 0, loads_ = 0;
};

inline Waiters& waiters() { return immortal<Waiters>(); }

}  // namespace tercel::cuda
