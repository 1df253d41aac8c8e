// Timestamps that the GPU takes, on the host's clock.
#pragma once

#include "devices/cuda/gpu.h"

namespace tercel::cuda {

// Thread-safe. All calls are made within a scope of its GPU.
class Timer : Pinned {
 public:
  using Stamp = Pool<OpaqueEvent>::Loan;

  explicit Timer(Gpu& gpu) : gpu_(gpu) {}

  Result<Stamp> stamp(CUstream stream);

  // As now_ns() would have given it. The stream must have passed the stamp.
  Result<uint64_t> time_of(const Stamp& stamp);

 private:
  Status calibrate();

  Gpu& gpu_;
  Pool<OpaqueEvent> events_;
  std::mutex mutex_;
  Stamp reference_;
  uint64_t reference_ns_ = 0;
};

}  // namespace tercel::cuda
