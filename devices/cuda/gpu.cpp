#include "devices/cuda/gpu.h"

#include "devices/cuda/pinned.h"

namespace tercel::cuda {
namespace {

constexpr size_t max_due_bytes = size_t{1} << 30;
// The least that anything counts for, since the driver has its own records of each.
constexpr size_t min_due_bytes = size_t{64} << 10;

Result<CUcontext> retain(int device) {
  CUcontext context = nullptr;
  TRY(driver().retain_context(&context, device));
  return context;
}

}  // namespace

Status Stream::try_to_ask_for(uint64_t count) {
  std::lock_guard lock(mutex_);
  if (is_asked_for(count)) return {};
  uint64_t issued = issued_;
  Status asked = driver().write_64(handle, &progress_->value, issued, 0);
  if (asked) asked_ = issued;
  was_refused_ = !asked;
  return asked;
}

// A refusal counts only once the stream is idle, since until then its work may still be using memory.
Status Stream::check(uint64_t count) {
  int result = driver().query_stream.raw(handle);
  if (result == not_ready) return {};
  if (result != 0) return driver_error(driver().query_stream.name, result);
  return was_refused_ ? try_to_ask_for(count) : Status();
}

void Stream::skip_to(uint64_t count) {
  uint64_t seen = progress_->value;
  while (seen < count && !progress_->value.compare_exchange_weak(seen, count)) {
  }
}

Status Stream::hold(CUstream other, uint64_t count) {
  return driver().wait_64(other, &progress_->value, count, wait_at_least);
}

Result<Gpu::Scope> Gpu::enter() {
  std::call_once(created_, [&] { context_ = retain(device); });
  CUcontext context = TRY(context_);
  CUcontext current = nullptr;
  TRY(driver().current_context(&current));
  // A thread that has none keeps ours, which saves a little on each launch.
  if (!current) TRY(driver().set_context(context));
  if (!current || current == context) return nullptr;
  TRY(driver().push_context(context));
  return Scope(context);
}

Status Gpu::in_spare_context(const std::function<Status()>& work) {
  auto spare = TRY(spare_contexts_.take([&]() -> Result<CUcontext> {
    CUcontext context = nullptr;
    TRY(driver().create_context(&context, 0, device));
    TRY(driver().pop_context(&context));
    return context;
  }));
  TRY(driver().push_context(spare.get()));
  const Scope scope(spare.get());
  return work();
}

Result<Pool<Mailbox>::Loan> Gpu::take_mailbox() {
  auto mailbox = TRY(mailboxes_.take([&]() -> Result<Mailbox*> {
    constexpr size_t count = 1024;
    auto* slab = new (TRY(allocate_pinned(count * sizeof(Mailbox)))) Mailbox[count];
    for (size_t i = 1; i < count; ++i) mailboxes_.add(slab + i);
    return slab;
  }));
  mailbox->value = 0;
  return mailbox;
}

Result<Pool<Stream>::Loan> Gpu::take_stream() {
  return streams_.take([&]() -> Result<Stream*> {
    auto progress = TRY(take_mailbox());
    CUstream handle = nullptr;
    TRY(driver().create_stream(&handle, stream_non_blocking));
    return new Stream(handle, std::move(progress));
  });
}

void Gpu::end_work() {
  if (--busy_ == 0 && due_bytes_) release_now();
}

void Gpu::release_later(size_t bytes, std::function<void()> release) {
  {
    std::lock_guard lock(mutex_);
    due_.push_back(std::move(release));
    due_bytes_ += std::max(bytes, min_due_bytes);
  }
  if (busy_ == 0 || due_bytes_ > max_due_bytes) release_now();
}

bool Gpu::release_now() {
  std::vector<std::function<void()>> due;
  {
    std::lock_guard lock(mutex_);
    due.swap(due_);
    due_bytes_ = 0;
  }
  // The driver has gone if the process is ending.
  if (Result<Scope> scope = enter())
    for (const auto& release : due) release();
  return !due.empty();
}

Error Gpu::first_fault(Error fault) {
  std::lock_guard lock(mutex_);
  if (fault_) fault_ = Failure(std::move(fault));
  return fault_.error();
}

bool Gpu::has_faulted() {
  std::lock_guard lock(mutex_);
  return !fault_;
}

}  // namespace tercel::cuda
