#include "core/base/notifier.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace tercel {

void Notifier::notify() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  uint32_t epoch = epoch_.load(std::memory_order_relaxed);
  // Whoever wins the exchange wakes everyone.
  if (epoch % 2 && epoch_.compare_exchange_strong(epoch, epoch + 1))
    syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

uint32_t Notifier::announce() {
  uint32_t epoch = epoch_.fetch_or(1) | 1;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return epoch;
}

bool Notifier::sleep(uint32_t epoch, Deadline deadline) {
  if (Clock::now() >= deadline) return false;
  int64_t ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  timespec until{.tv_sec = ns / 1'000'000'000, .tv_nsec = ns % 1'000'000'000};
  syscall(SYS_futex, &epoch_, FUTEX_WAIT_BITSET_PRIVATE, epoch, deadline == forever ? nullptr : &until,
          nullptr, FUTEX_BITSET_MATCH_ANY);
  return true;
}

}  // namespace tercel
