// Carries flights through a hardware queue, in order, and replaces the queue when one of them stops it.
#pragma once

#include <deque>

#include "devices/rocm/flight.h"
#include "devices/rocm/hardware_queue.h"

namespace tercel::rocm {

// Thread-safe.
class Ring : Pinned {
 public:
  static Result<Ref<Ring>> create(Gpu& gpu, bool cooperative);
  Ring(Gpu& gpu, bool cooperative) : is_cooperative(cooperative), gpu_(gpu) {}

  // Takes a prepared flight, which then surely arrives unless its kernels never end. Never blocks.
  void carry(Ref<Flight> flight);

  void attend();

  const bool is_cooperative;

 private:
  Status open_queue();
  void drop_arrived();
  void feed();

  Gpu& gpu_;
  std::mutex mutex_;
  std::unique_ptr<HardwareQueue> queue_;
  std::deque<Ref<Flight>> flights_;
  size_t written_ = 0;  // the first flights, which the hardware has
};

}  // namespace tercel::rocm
