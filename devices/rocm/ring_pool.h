// The few rings that all queues on one GPU share.
#pragma once

#include "devices/rocm/ring.h"

namespace tercel::rocm {

// Thread-safe, and lives as long as the process.
class RingPool : Pinned {
 public:
  static RingPool& of(Gpu& gpu);

  // An idle ring, or else the one that the fewest hold.
  Result<Ref<Ring>> take(bool cooperative);

  // For a flight that one of the rings carries.
  void await_arrival(const Flight& flight);

 private:
  explicit RingPool(Gpu& gpu) : gpu_(gpu) {}

  // Sees to whatever the rings' firmware has asked or reported.
  void attend();

  Gpu& gpu_;
  std::mutex mutex_;
  std::vector<Ref<Ring>> rings_;
};

}  // namespace tercel::rocm
