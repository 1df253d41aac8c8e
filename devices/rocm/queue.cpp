// A batch goes to the GPU from the caller's thread, unless it or an earlier one needs the host: for a host
// call, for pageable memory, or to wait for something that is not on a GPU. One thread at a time sees to the
// oldest batch.

#include "devices/rocm/queue.h"

#include <condition_variable>

#include "core/base/fork.h"
#include "core/base/thread.h"
#include "devices/rocm/ring_pool.h"
#include "devices/rocm/transfer.h"

namespace tercel::rocm {
namespace {

constexpr std::chrono::seconds idle_thread_lifetime{2};

// Its thread keeps it alive after the handle has gone.
class Stream final : public Queue, public std::enable_shared_from_this<Stream> {
 public:
  Stream(Gpu& gpu, StagingPool& staging)
      : gpu_(gpu),
        rings_(RingPool::of(gpu)),
        porter_{gpu.card, staging, [this](Batch batch) { return fly(std::move(batch)); }} {}

  void submit(Batch batch, Ref<Event> done) override { enter(std::move(batch), done, /*waits=*/false); }

  Status run(Batch batch) override {
    auto done = std::make_shared<Event>();
    enter(std::move(batch), done, /*waits=*/true);
    return done->wait();
  }

 private:
  struct Job {
    Batch batch;
    Ref<Event> done;
    Ref<Flight> flight;  // has taken the batch
    Status outcome;
  };

  using Lock = std::unique_lock<std::mutex>;

  void enter(Batch batch, const Ref<Event>& done, bool waits) {
    if (Status usable = check_not_forked(); !usable) {
      const bool is_empty = batch.empty();
      batch.clear();
      return done->finish(is_empty ? Status() : usable);
    }
    Lock lock(mutex_);
    const bool is_next = jobs_.empty() && !is_busy_;
    jobs_.push_back({std::move(batch), done});
    issue_ready();
    if (waits && is_next)
      while (!done->finished()) see_to_oldest(lock);
    if (jobs_.empty() || is_busy_) return;
    if (has_thread_) return changed_.notify_one();
    has_thread_ = start_thread("tercel-queue", [self = shared_from_this()] { self->serve(); }).has_value();
    while (!has_thread_ && !is_busy_ && !jobs_.empty()) see_to_oldest(lock);
  }

  void serve() {
    Lock lock(mutex_);
    auto has_work = [&] { return !is_busy_ && !jobs_.empty(); };
    while (changed_.wait_for(lock, idle_thread_lifetime, has_work)) see_to_oldest(lock);
    has_thread_ = false;
  }

  bool can_fly(const Command& command) const { return Flight::can_fly(gpu_, command); }

  // Waits alone need the GPU only to keep their place behind work that is there.
  bool can_issue(const Batch& batch) const {
    if (issued_ ? ring_ && ring_->is_cooperative != Flight::is_cooperative(batch)
                : is_walking_ || std::ranges::all_of(batch, is_wait))
      return false;
    return batch.size() <= Flight::max_commands &&
           std::ranges::all_of(batch, [&](const Command& command) { return can_fly(command); });
  }

  Status issue(Job& job) {
    const bool cooperative = Flight::is_cooperative(job.batch);
    job.flight = std::make_shared<Flight>(gpu_, std::move(job.batch));
    if (!ring_) ring_ = TRY(rings_.take(cooperative));
    TRY(job.flight->prepare(job.done->interest == Event::Interest::times));
    ring_->carry(job.flight);
    job.done->track(job.flight);
    return {};
  }

  void issue_ready() {
    for (; issued_ < jobs_.size() && can_issue(jobs_[issued_].batch); ++issued_)
      jobs_[issued_].outcome = issue(jobs_[issued_]);
  }

  // Finishes the oldest job, or at least gets it past its leading waits.
  void see_to_oldest(Lock& lock) {
    Job& job = jobs_.front();
    is_busy_ = true;
    is_walking_ = !job.flight;
    lock.unlock();
    const bool is_over = job.flight ? land(job) : walk(job);
    lock.lock();
    is_walking_ = false;
    Job over = is_over ? std::move(job) : Job();
    if (is_over) jobs_.pop_front();
    if (over.flight && --issued_ == 0) ring_.reset();
    issue_ready();
    lock.unlock();
    if (is_over)
      over.done->finish(std::move(over.outcome), over.flight ? over.flight->times() : std::nullopt);
    over = {};
    lock.lock();
    is_busy_ = false;
  }

  bool land(Job& job) {
    if (job.outcome) {
      job.flight->await_leading_waits();
      job.done->start();
      rings_.await_arrival(*job.flight);
    }
    if (Status landed = job.flight->land(); job.outcome) job.outcome = std::move(landed);
    return true;
  }

  // Returns false if it has only taken the leading waits off the batch.
  bool walk(Job& job) {
    Batch& batch = job.batch;
    auto next = batch.begin();
    for (; job.outcome && next != batch.end() && is_wait(*next); ++next)
      job.outcome = std::get<Wait>(*next).await();
    if (job.outcome && next != batch.begin() && next != batch.end()) {
      batch.erase(batch.begin(), next);
      return false;
    }
    if (job.outcome) job.done->start();
    while (job.outcome && next != batch.end()) {
      auto end = next;
      while (end != batch.end() &&
             end != next + std::min<ptrdiff_t>(batch.end() - next, Flight::max_commands) && !is_wait(*end) &&
             can_fly(*end))
        ++end;
      job.outcome =
          end == next ? execute(*end++) : fly(Batch(std::move_iterator(next), std::move_iterator(end)));
      next = end;
    }
    batch.clear();
    return true;
  }

  Status execute(const Command& command) const {
    return std::visit(Overloaded{[](const Wait& wait) { return wait.await(); },
                                 [](const HostCall& call) { return call.function(); },
                                 [](const Dispatch&) -> Status { std::unreachable(); },
                                 [&](const auto& transfer) { return porter_.execute(transfer); }},
                      command);
  }

  Status fly(Batch batch) const {
    const bool cooperative = Flight::is_cooperative(batch);
    return run_alone(gpu_, std::make_shared<Flight>(gpu_, std::move(batch)), cooperative);
  }

  Gpu& gpu_;
  RingPool& rings_;
  const Porter porter_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  size_t issued_ = 0;  // the first jobs, which have flights
  Ref<Ring> ring_;     // theirs
  bool is_busy_ = false, is_walking_ = false, has_thread_ = false;
};

}  // namespace

Ref<Queue> make_queue(Gpu& gpu, StagingPool& staging) { return std::make_shared<Stream>(gpu, staging); }

Status run_alone(Gpu& gpu, const Ref<Flight>& flight, bool cooperative) {
  RingPool& rings = RingPool::of(gpu);
  const Ref<Ring> ring = TRY(rings.take(cooperative));
  TRY(flight->prepare(/*is_timed=*/false));
  ring->carry(flight);
  rings.await_arrival(*flight);
  return flight->land();
}

}  // namespace tercel::rocm
