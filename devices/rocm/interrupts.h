// What the GPUs tell the process: that a signal has changed, or that they have failed.
#pragma once

#include <functional>
#include <mutex>

#include "devices/rocm/kfd.h"

namespace tercel::rocm {

// Thread-safe, and lives as long as the process.
class Interrupts : Pinned {
 public:
  // The first call connects to the KFD, if need be, and starts the threads that wait.
  static Result<Interrupts*> get();

  // All signals raise one event, so there is no limit on them. At each interrupt or reset, a thread calls the
  // listeners and then notifies Signal::any_changed().
  void attach(SignalRecord& signal) const {
    signal.mailbox = mailbox_;
    signal.event = event_;
  }
  uint32_t event() const { return event_; }
  void listen(std::function<void()> listener);

  // After a memory fault or a reset, the driver runs none of the process's queues on that GPU.
  Status health(const Card& card);

 private:
  explicit Interrupts(const Kfd& kfd) : kfd_(kfd) {}
  Status open();
  Result<uint32_t> create_event(uint32_t type, uint64_t page_handle = 0) const;
  Status watch(const char* thread_name, const std::vector<kfd_event_data>& watched,
               std::function<void(const kfd_event_data&)> note);
  void condemn(uint32_t gpu_id, std::string cause);
  void spread();

  const Kfd& kfd_;
  uint64_t mailbox_ = 0;
  uint32_t event_ = 0;

  std::mutex mutex_;
  std::vector<std::function<void()>> listeners_;
  std::vector<std::pair<uint32_t, std::string>> faults_;  // by gpu_id, where 0 is every GPU
};

}  // namespace tercel::rocm
