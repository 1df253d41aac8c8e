// The outcome of a job that several threads share.
#pragma once

#include <atomic>

#include "core/base/error.h"

namespace tercel {

class FirstError {
 public:
  void record(Failure failure) {
    if (!failed_.exchange(true)) status_ = std::move(failure);
  }

  bool failed() const { return failed_.load(std::memory_order_relaxed); }

  // Call it after all threads have left the job.
  Status take() { return std::move(status_); }

 private:
  std::atomic<bool> failed_ = false;
  Status status_;
};

}  // namespace tercel
