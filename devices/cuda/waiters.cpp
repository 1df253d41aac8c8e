#include "devices/cuda/waiters.h"

namespace tercel::cuda {

void Waiters::add() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return loads_ == 0; });
  ++kernels_;
}

void Waiters::remove(size_t count) {
  std::lock_guard lock(mutex_);
  kernels_ -= count;
  changed_.notify_all();
}

bool Waiters::run_without(std::chrono::milliseconds patience, const std::function<void()>& load) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return kernels_ == 0; })) return false;
  ++loads_;
  lock.unlock();
  load();
  lock.lock();
  --loads_;
  changed_.notify_all();
  return true;
}

}  // namespace tercel::cuda
