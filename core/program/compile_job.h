// One compile of one kernel, which runs on a thread of its own and holds no lock.
#pragma once

#include <condition_variable>
#include <mutex>

#include "core/device.h"
#include "core/program/compiler.h"

namespace tercel {

// Thread-safe. It does not keep its program loaded.
class CompileJob : public std::enable_shared_from_this<CompileJob>, Pinned {
 public:
  // `container` holds what `request.source` points to.
  CompileJob(Device& device, Ref<const Blob> container, KernelRequest request);

  const KernelRequest& request() const { return request_; }

  bool has_started() const { return has_started_; }

  // Null until the job has succeeded.
  Ref<DeviceCode> code() const { return is_done_ ? code_ : nullptr; }

  // The same, but the first call looks in the cache.
  Ref<DeviceCode> cached_code();

  // Starts the job now unless it is running or done, and waits. One that has failed is tried again.
  Result<Ref<DeviceCode>> finish();

  // Has the job run once, when a core has no other job. It is dropped if the process exits first.
  void start_in_background();

  // Starts the job now as finish() does, but waits that long at most. Gives code().
  Ref<DeviceCode> code_within(std::chrono::nanoseconds patience);

 private:
  class Scheduler;

  bool claim();
  void run();
  void end(Result<Ref<DeviceCode>> outcome);
  void stop_if_unwanted(std::chrono::steady_clock::time_point deadline);

  Device& device_;
  const Ref<const Blob> container_;
  const std::string symbol_;
  KernelRequest request_;
  std::atomic<bool> has_started_ = false, is_done_ = false, has_looked_in_cache_ = false,
                    has_been_queued_ = false, must_stop_ = false;
  Ref<DeviceCode> code_;  // written once, before is_done_

  std::mutex mutex_;  // guards all below
  std::condition_variable ended_;
  bool is_running_ = false;
  unsigned waiters_ = 0;
  Error error_{};
};

}  // namespace tercel
