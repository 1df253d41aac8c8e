// The thread that watches a process's doorbells, and takes the interrupts of running kernels.
#pragma once

#include "tools/kfdsim/engine.h"

namespace tercel::kfdsim {

// Thread-safe. It sleeps while there is no queue, and polls ever more slowly while nothing happens.
class Scheduler : Pinned {
 public:
  explicit Scheduler(Events& events) : events_(events) {}

  // Either change preempts the GPU's other queues.
  Status add(const Ref<Engine>& engine);
  void remove(const Ref<Engine>& engine);

  // Something has happened after which a doorbell is likely.
  void rouse();

 private:
  [[noreturn]] void watch();
  void preempt(const Gpu& gpu);

  Events& events_;
  std::mutex mutex_;
  std::condition_variable roused_;
  std::vector<Ref<Engine>> engines_;
  Deadline last_news_;
  bool has_thread_ = false;
};

}  // namespace tercel::kfdsim
