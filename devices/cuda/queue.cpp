// A batch goes straight to the stream, from the caller's thread, unless it needs the host: for a host call,
// for pageable memory, or to wait for something that is not on a GPU. Such a batch, and all behind it, are a
// backlog.

#include "devices/cuda/queue.h"

#include <condition_variable>
#include <deque>

#include "core/thread.h"
#include "devices/cuda/flight.h"
#include "devices/cuda/transfer.h"

namespace tercel::cuda {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// The GPU cannot wake a thread as quickly as most kernels end, so a waiter polls, as CUDA's own do.
constexpr nanoseconds spin_time = 20ms, fault_check_interval = 1ms;
// For this long after its last flight the queue's thread still polls, so that a launch need not wake it.
constexpr nanoseconds watch_time = 20ms, idle_thread_lifetime = 2s;

// Sleeping between polls adds about a hundredth to a long wait.
nanoseconds pause_after(nanoseconds waited) { return std::clamp<nanoseconds>(waited / 64, 50us, 1ms); }

// All of a queue. Its thread and its flights keep it alive after the handle has gone.
class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  Pipeline(Gpu& gpu, Timer& timer, Pool<Stream>::Loan stream)
      : gpu_(gpu), timer_(timer), stream_(std::move(stream)) {}

  void submit(Batch batch, Ref<Event> done) {
    std::unique_lock lock(mutex_);
    if (Status started = ensure_thread(); !started) {
      lock.unlock();
      batch.clear();
      return done->finish(started);
    }
    bool flies = is_open() && Flight::can_fly(batch);
    if (flies)
      take_off(std::move(batch), done);
    else
      backlog_.emplace_back(std::move(batch), std::move(done));
    if (!flies || sleeping_) changed_.notify_one();
  }

  Status run(Batch batch) {
    auto done = std::make_shared<Event>();
    std::unique_lock lock(mutex_);
    if (!is_open()) {
      lock.unlock();
      submit(std::move(batch), done);
    } else if (Flight::can_fly(batch)) {
      take_off(std::move(batch), done);
      lock.unlock();
    } else {
      walk(std::move(batch), *done, lock);
      lock.unlock();
    }
    return done->wait();
  }

  void close() {
    std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

 private:
  struct Tracked final : Flight {
    Tracked(Ref<Pipeline> owner, Batch batch, const Ref<Event>& done)
        : Flight(owner->gpu_, owner->timer_, *owner->stream_, std::move(batch), done),
          owner(std::move(owner)) {}

    void await(const Event& event) override {
      watch();
      owner->poll_until([&] { return event.finished(); });
    }

    const Ref<Pipeline> owner;
  };

  bool is_open() const { return backlog_.empty() && !walking_; }

  Status ensure_thread() {
    if (!has_thread_) TRY(start_thread("tercel-queue", [self = shared_from_this()] { self->serve(); }));
    has_thread_ = true;
    return {};
  }

  void take_off(Batch batch, const Ref<Event>& done) {
    auto flight = std::make_shared<Tracked>(shared_from_this(), std::move(batch), done);
    flight->issue();
    done->track(flight);
    flights_.push_back(std::move(flight));
  }

  std::vector<std::string> suspects() {
    std::vector<std::string> names;
    std::lock_guard lock(mutex_);
    for (const Ref<Flight>& flight : flights_) flight->add_kernel_names(names);
    return names;
  }

  // Lands the flights that are over, in order, unless another thread is doing so. It goes no further than it
  // must, since a later flight may wait for one that this thread is landing on another queue.
  void land_flights(auto enough) {
    if (landing_.exchange(true, std::memory_order_acquire)) return;
    while (!enough()) {
      if (!oldest_) {
        std::lock_guard lock(mutex_);
        if (flights_.empty()) break;
        oldest_ = flights_.front();
        checked_ns_ = oldest_->issued_ns;
      }
      if (!oldest_->has_arrived()) {
        uint64_t now = now_ns();
        if (nanoseconds(now - checked_ns_) < fault_check_interval) break;
        checked_ns_ = now;
        if (!oldest_->is_lost()) break;
      }
      if (oldest_->has_faulted()) oldest_->blame(suspects());
      std::exchange(oldest_, nullptr)->land();
      std::lock_guard lock(mutex_);
      flights_.pop_front();
    }
    landing_.store(false, std::memory_order_release);
  }

  void poll_until(auto ready) {
    const Deadline start = Clock::now();
    for (unsigned polls = 1; land_flights(ready), !ready(); ++polls) {
      if (polls % 64) continue;
      nanoseconds waited = Clock::now() - start;
      waited < spin_time ? std::this_thread::yield() : std::this_thread::sleep_for(pause_after(waited));
    }
  }

  // Runs a batch one command at a time on this thread, after all flights. The lock is held before and after.
  void walk(Batch batch, Event& done, std::unique_lock<std::mutex>& lock) {
    walking_ = true;
    if (!flights_.empty()) flights_.back()->watch();
    lock.unlock();
    poll_until([&] {
      std::lock_guard guard(mutex_);
      return flights_.empty();
    });
    Status outcome;
    for (auto command = batch.begin(); outcome && command != batch.end(); ++command) {
      if (!std::holds_alternative<Wait>(*command)) done.start();
      outcome = std::visit([&](auto& one) { return execute(one); }, *command);
    }
    batch.clear();
    done.finish(std::move(outcome));
    lock.lock();
    walking_ = false;
    if (!backlog_.empty()) changed_.notify_one();
  }

  static Status execute(const Wait& wait) { return wait.await(); }
  static Status execute(const HostCall& call) { return call.function(); }

  // A wait on the GPU could block the very stream that is to end it.
  Status execute(const WaitValue& wait) {
    Gpu::Scope scope = TRY(gpu_.enter());
    for (const Deadline start = Clock::now(); !wait.passes(TRY(read_word(wait.word, stream_->handle)));)
      std::this_thread::sleep_for(pause_after(Clock::now() - start));
    return {};
  }

  Status execute(const auto& command) {
    auto done = std::make_shared<Event>();
    auto flight = std::make_shared<Tracked>(shared_from_this(), batch_of(command), done);
    flight->issue();  // may take long, and no other thread issues while this one walks
    {
      std::lock_guard lock(mutex_);
      flights_.push_back(flight);
    }
    flight->await(*done);
    return done->outcome();
  }

  // Finishes the events that nobody waits for, and works off the backlog.
  void serve() {
    std::unique_lock lock(mutex_);
    for (Deadline active = Clock::now(); !closed_ || !flights_.empty() || !backlog_.empty();) {
      if (!backlog_.empty() && !walking_) {
        auto [batch, done] = std::move(backlog_.front());
        backlog_.pop_front();
        Flight::can_fly(batch) ? take_off(std::move(batch), done) : walk(std::move(batch), *done, lock);
        continue;
      }
      if (!flights_.empty() || !backlog_.empty()) active = Clock::now();
      nanoseconds idle = Clock::now() - active;
      if (idle >= idle_thread_lifetime) break;
      sleeping_ = idle >= watch_time;
      nanoseconds waited =
          flights_.empty() ? watch_time : nanoseconds(now_ns() - flights_.front()->issued_ns);
      changed_.wait_for(lock, sleeping_ ? idle_thread_lifetime : pause_after(waited));
      sleeping_ = false;
      Ref<Flight> last = flights_.empty() ? nullptr : flights_.back();
      lock.unlock();
      if (last) last->watch();
      land_flights([] { return false; });
      lock.lock();
    }
    has_thread_ = false;
  }

  Gpu& gpu_;
  Timer& timer_;
  const Pool<Stream>::Loan stream_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Ref<Flight>> flights_;
  std::deque<std::pair<Batch, Ref<Event>>> backlog_;
  bool walking_ = false, has_thread_ = false, sleeping_ = false, closed_ = false;

  // Whoever sets landing_ owns the rest, and polls with no lock.
  std::atomic<bool> landing_ = false;
  Ref<Flight> oldest_;
  uint64_t checked_ns_ = 0;
};

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(Ref<Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
  ~CudaQueue() override { pipeline_->close(); }

  void submit(Batch batch, Ref<Event> done) override { pipeline_->submit(std::move(batch), std::move(done)); }
  Status run(Batch batch) override { return pipeline_->run(std::move(batch)); }

 private:
  const Ref<Pipeline> pipeline_;
};

}  // namespace

Result<Ref<Queue>> make_queue(Gpu& gpu, Timer& timer) {
  Gpu::Scope scope = TRY(gpu.enter());
  return std::make_shared<CudaQueue>(std::make_shared<Pipeline>(gpu, timer, TRY(gpu.take_stream())));
}

}  // namespace tercel::cuda
