// One GPU's context, and what all its queues share.
#pragma once

#include <atomic>
#include <functional>
#include <tuple>

#include "devices/cuda/driver.h"
#include "devices/cuda/pool.h"

namespace tercel::cuda {

// A word of host memory that the GPU writes and the host polls.
struct alignas(64) Mailbox {
  std::atomic<uint64_t> value = 0;
};

// The GPU counts its progress in a mailbox, which costs less to poll than an event, and still says how far
// the stream came once a fault has ended the context. Thread-safe.
class Stream : Pinned {
 public:
  Stream(CUstream handle, Pool<Mailbox>::Loan progress) : handle(handle), progress_(std::move(progress)) {}

  // Numbers the work that has just been issued.
  uint64_t count() { return ++issued_; }

  // A report costs as much as a launch, so the GPU gives one only where it is asked. This asks for one after
  // all work so far, unless one is due for `count`. If the driver refuses, check() says so. Within a scope.
  void ask_for(uint64_t count) { std::ignore = try_to_ask_for(count); }
  bool is_asked_for(uint64_t count) const { return asked_ >= count; }

  bool has_reached(uint64_t count) const { return progress_->value >= count; }

  // Asks the driver, which is slow. Fails if a fault or a refusal means that no more reports will come.
  // Within a scope.
  Status check(uint64_t count);

  // Gives a report in the GPU's place, once check() has failed.
  void skip_to(uint64_t count);

  // Holds another stream until this one has reached `count`, which must have been asked for. Within a scope
  // of the other's GPU.
  Status hold(CUstream other, uint64_t count);

  CUstream const handle;

 private:
  Status try_to_ask_for(uint64_t count);

  const Pool<Mailbox>::Loan progress_;
  std::mutex mutex_;
  std::atomic<uint64_t> issued_ = 0, asked_ = 0;
  std::atomic<bool> was_refused_ = false;  // the last request for a report
};

// Thread-safe, and lives as long as the process.
class Gpu : Pinned {
 public:
  struct Pop {
    void operator()(CUcontext context) const { driver().pop_context.raw(&context); }
  };
  using Scope = std::unique_ptr<OpaqueContext, Pop>;

  explicit Gpu(int device) : device(device) {}

  // Makes the context the thread's own until the scope ends. The first call creates it, which is slow.
  Result<Scope> enter();

  // Runs `work` in a context that has no other work, and that reaches the same memory. The GPU takes turns
  // between it and the usual one.
  Status in_spare_context(const std::function<Status()>& work);

  // Within a scope.
  Result<Pool<Mailbox>::Loan> take_mailbox();
  Result<Pool<Stream>::Loan> take_stream();

  // Queues bracket the time for which the GPU has their work.
  void begin_work() { ++busy_; }
  void end_work();

  // The driver waits for all work when it frees anything, and that work may be waiting for the caller. So
  // `release` runs, within a scope, once the GPU is idle or much memory is due.
  void release_later(size_t bytes, std::function<void()> release);
  // Returns whether anything was due.
  bool release_now();

  // A fault ends the context, and all later work fails. Each failure gets the first one's message.
  Error first_fault(Error fault);
  bool has_faulted();

  const int device;

 private:
  std::once_flag created_;
  Result<CUcontext> context_;
  Pool<Mailbox> mailboxes_;
  Pool<Stream> streams_;
  Pool<OpaqueContext> spare_contexts_;
  std::atomic<size_t> busy_ = 0;

  std::mutex mutex_;
  std::vector<std::function<void()>> due_;
  std::atomic<size_t> due_bytes_ = 0;
  Status fault_;
};

}  // namespace tercel::cuda
