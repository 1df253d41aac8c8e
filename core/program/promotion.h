// Decides when a kernel that runs as quick code has run long enough to be optimised.
#pragma once

#include "core/program/compile_job.h"

namespace tercel {

// Nobody minds this at a kernel's first launch.
inline constexpr std::chrono::nanoseconds short_wait = std::chrono::milliseconds(300);

enum class Optimization { never, when_hot, always };

// From TERCEL_OPTIMIZE.
Optimization optimization();

// For one version of a kernel. Its *heat* is the time that cores have spent in its quick code, in this
// process and in earlier ones with the same cache. Thread-safe.
class Promotion : Pinned {
 public:
  // `cost_ns` is about how long the job would take.
  Promotion(Ref<CompileJob> job, uint64_t cost_ns);

  // Null until there is such code.
  Ref<DeviceCode> optimized() const { return job_->code(); }

  // Waits for it, if a short wait is likely to get it. Null if there is none after that.
  Ref<DeviceCode> optimize_if_cheap();

  // Whether earlier processes have paid for it, but ended too soon to make it.
  bool is_overdue() const;

  // The device calls these as a launch of quick code goes on, and when it has ended.
  void add_heat(uint64_t ns);
  void end_launch();

 private:
  bool is_cheap() const;
  bool is_hot(uint64_t own_heat_ns) const;

  const Ref<CompileJob> job_;
  const uint64_t cost_ns_, earlier_heat_ns_;
  std::atomic<uint64_t> own_heat_ns_ = 0;
  std::atomic<bool> has_launched_ = false;
};

}  // namespace tercel
