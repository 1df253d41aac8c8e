// What runs one hardware queue, on a thread of its own.
#pragma once

#include "devices/rocm/firmware.h"
#include "tools/kfdsim/gpu.h"
#include "tools/kfdsim/report.h"

namespace tercel::kfdsim {

// A thread that polls rests for a small part of the time that it has waited.
inline Clock::duration pause_after(Clock::duration waited) {
  using namespace std::chrono_literals;
  return std::clamp<Clock::duration>(waited / 16, 20us, 10ms);
}

struct QueueSetup {
  Gpu& gpu;
  kfd_ioctl_create_queue_args arguments;
  bool reports_to_save_area;  // the runtime has been enabled
  std::function<void()> on_progress;
};

// The public functions are thread-safe.
class Engine : public std::enable_shared_from_this<Engine>, Pinned {
 public:
  explicit Engine(QueueSetup setup) : setup_(std::move(setup)) {}
  virtual ~Engine() = default;

  Status start();
  // Returns once nothing of the queue runs.
  void stop();
  void set_paused(bool paused);

  // Looks at the doorbell, and returns whether it has been rung.
  bool listen();

  // The scheduler has taken the queue off the hardware and put it back, so it reads its write pointer anew.
  void preempt() { notify(preempted_); }

  // Called at short intervals. Returns whether kernels are running, which may raise interrupts.
  virtual bool watch() { return false; }

  Gpu& gpu() const { return setup_.gpu; }
  const kfd_ioctl_create_queue_args& arguments() const { return setup_.arguments; }
  size_t doorbell_slot() const { return arguments().doorbell_offset % doorbell_bytes / sizeof(uint64_t); }

  std::atomic<bool> has_barriers = false;  // across groups, by ALLOC_QUEUE_GWS

 protected:
  // Runs the queue until it fails or is stopped.
  virtual Status run() = 0;
  virtual Status deliver(Exception /*exception*/) { return {}; }

  bool is_halted() const { return stopping_ || gpu().has_faulted; }
  static Failure halted() { return Failure(Error{Errc::dependency_failed}); }

  // Sleeps until the doorbell has been rung or the queue preempted, and takes the highest value rung.
  Result<std::optional<uint64_t>> await_doorbell();
  std::optional<uint64_t> take_doorbell();

  Status poll(const std::function<Result<bool>()>& ready);
  void report(std::string_view message) const;
  PageTable& memory() const { return gpu().memory; }

  const QueueSetup setup_;

 private:
  void notify(std::atomic<bool>& flag) {
    flag = true;
    changed_.notify();
  }

  std::atomic<uint64_t> rung_ = 0;  // the value plus one
  std::atomic<bool> preempted_ = false, paused_ = false, stopping_ = false, ended_ = false;
  Notifier changed_;
};

Ref<Engine> make_compute_engine(QueueSetup setup);
Ref<Engine> make_copy_engine(QueueSetup setup);

}  // namespace tercel::kfdsim
