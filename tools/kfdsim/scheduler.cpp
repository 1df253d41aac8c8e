#include "tools/kfdsim/scheduler.h"

#include "core/base/thread.h"

namespace tercel::kfdsim {
namespace {

constexpr std::chrono::microseconds interrupt_latency{500};

}  // namespace

void Scheduler::preempt(const Gpu& gpu) {
  for (const Ref<Engine>& engine : engines_)
    if (&engine->gpu() == &gpu) engine->preempt();
}

Status Scheduler::add(const Ref<Engine>& engine) {
  std::lock_guard lock(mutex_);
  if (!has_thread_) TRY(start_thread("kfdsim-doorbell", [this] { watch(); }));
  has_thread_ = true;
  TRY(engine->start());
  preempt(engine->gpu());
  engines_.push_back(engine);
  last_news_ = Clock::now();
  roused_.notify_one();
  return {};
}

void Scheduler::remove(const Ref<Engine>& engine) {
  engine->stop();
  std::lock_guard lock(mutex_);
  std::erase(engines_, engine);
  preempt(engine->gpu());
}

void Scheduler::rouse() {
  std::lock_guard lock(mutex_);
  last_news_ = Clock::now();
  roused_.notify_one();
}

void Scheduler::watch() {
  std::unique_lock lock(mutex_);
  for (bool was_running = false;;) {
    roused_.wait(lock, [&] { return !engines_.empty(); });
    bool is_running = false;
    for (const Ref<Engine>& engine : engines_) {
      if (engine->listen()) last_news_ = Clock::now();
      is_running |= engine->watch();
    }
    if (std::exchange(was_running, is_running) || is_running) events_.interrupt();
    Clock::duration pause = pause_after(Clock::now() - last_news_);
    roused_.wait_for(lock, is_running ? std::min<Clock::duration>(pause, interrupt_latency) : pause);
  }
}

}  // namespace tercel::kfdsim
