// A batch goes straight to the stream, from the caller's thread, unless it needs the host: for a host call,
// for pageable memory, for code that is not resident, or to wait for something that is not on a GPU. Such a
// batch, and all behind it, are a backlog.

#include "devices/cuda/queue.h"

#include <condition_variable>
#include <deque>

#include "core/base/thread.h"
#include "devices/cuda/flight.h"
#include "devices/cuda/transfer.h"

namespace tercel::cuda {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// The GPU cannot wake a thread as quickly as most kernels end, so a waiter polls, as CUDA's own do.
// It offers its core to others only after a while, since that takes as long as a short kernel's launch.
constexpr nanoseconds busy_time = 100us, spin_time = 20ms, fault_check_interval = 1ms;
// For this long after its last flight the queue's thread still polls, so that a launch need not wake it.
constexpr nanoseconds watch_time = 20ms;

// Sleeping between polls adds about a hundredth to a long wait.
nanoseconds pause_after(nanoseconds waited) { return std::clamp<nanoseconds>(waited / 64, 50us, 1ms); }

constexpr nanoseconds launch_gap = 30us;

nanoseconds age_of(const Flight& flight) { return nanoseconds(now_ns() - flight.issued_ns); }

// All of a queue. Its thread and its flights keep it alive after the handle has gone.
class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  Pipeline(Gpu& gpu, Timer& timer, Pool<Stream>::Loan stream)
      : gpu_(gpu), timer_(timer), stream_(std::move(stream)) {}

  void submit(Batch batch, Ref<Event> done) {
    if (Status started = ensure_thread(); !started) {
      batch.clear();
      return done->finish(started);
    }
    std::lock_guard order(order_);
    if (is_open() && Flight::can_fly(batch)) return take_off(std::move(batch), done);
    std::lock_guard lock(mutex_);
    backlog_.emplace_back(std::move(batch), std::move(done));
    ++obstacles_;
    changed_.notify_one();
  }

  Status run(Batch batch) {
    auto done = std::make_shared<Event>();
    std::unique_lock order(order_);
    if (!is_open()) {
      order.unlock();
      submit(std::move(batch), done);
    } else if (Flight::can_fly(batch)) {
      take_off(std::move(batch), done, /*is_public=*/false);
      order.unlock();
    } else {
      set_held(true);
      order.unlock();
      walk(std::move(batch), *done);
      set_held(false);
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

  bool is_open() const { return obstacles_ == 0; }

  void set_held(bool held) {
    std::lock_guard lock(mutex_);
    held_ = held;
    held ? ++obstacles_ : --obstacles_;
    if (!backlog_.empty()) changed_.notify_one();
  }

  Status ensure_thread() {
    if (has_thread_) return {};
    std::lock_guard lock(mutex_);
    if (!has_thread_) TRY(start_thread("tercel-queue", [self = shared_from_this()] { self->serve(); }));
    has_thread_ = true;
    return {};
  }

  void take_off(Batch batch, const Ref<Event>& done, bool is_public = true) {
    auto flight = std::make_shared<Tracked>(shared_from_this(), std::move(batch), done);
    flight->issue(is_public);
    std::lock_guard lock(mutex_);
    done->track(flight);
    flights_.push_back(std::move(flight));
    if (sleeping_) changed_.notify_one();
  }

  void watch_all() {
    std::unique_lock lock(mutex_);
    Ref<Flight> last = flights_.empty() ? nullptr : flights_.back();
    lock.unlock();
    if (last) last->watch();
  }

  std::vector<std::string> suspects() {
    std::vector<std::string> names;
    std::lock_guard lock(mutex_);
    for (const Ref<Flight>& flight : flights_) flight->add_kernel_names(names);
    return names;
  }

  void turn_to_oldest() {
    oldest_ = flights_.empty() ? nullptr : flights_.front().get();
    if (oldest_) checked_ns_ = oldest_->issued_ns;
  }

  // Lands the flights that are over, in order, unless another thread is doing so. It goes no further than it
  // must, since a later flight may wait for one that this thread is landing on another queue.
  void land_flights(auto enough) {
    if (landing_.exchange(true, std::memory_order_acquire)) return;
    while (!enough()) {
      if (!oldest_) {
        std::lock_guard lock(mutex_);
        if (flights_.empty()) break;
        turn_to_oldest();
      }
      if (!oldest_->has_arrived()) {
        uint64_t now = now_ns();
        if (nanoseconds(now - checked_ns_) < fault_check_interval) break;
        checked_ns_ = now;
        if (!oldest_->is_lost()) break;
      }
      if (oldest_->has_faulted()) oldest_->blame([&] { return suspects(); });
      oldest_->land();
      std::lock_guard lock(mutex_);
      flights_.pop_front();
      turn_to_oldest();
    }
    landing_.store(false, std::memory_order_release);
  }

  void poll_until(auto ready) {
    const Deadline start = Clock::now();
    for (unsigned polls = 1; land_flights(ready), !ready(); ++polls) {
      if (polls % 64) continue;
      nanoseconds waited = Clock::now() - start;
      if (waited < busy_time) continue;
      waited < spin_time ? std::this_thread::yield() : std::this_thread::sleep_for(pause_after(waited));
    }
  }

  // Runs a batch one command at a time on this thread, after all flights. The queue is held.
  void walk(Batch batch, Event& done) {
    watch_all();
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
    take_off(batch_of(command), done);
    return done->wait();
  }

  // Finishes the events that nobody waits for, and works off the backlog. It lasts as long as the handle
  // does, or the work.
  void serve() {
    std::unique_lock lock(mutex_);
    for (Deadline active = Clock::now(); !closed_ || !flights_.empty() || !backlog_.empty();) {
      if (!backlog_.empty() && !held_) {
        auto [batch, done] = std::move(backlog_.front());
        backlog_.pop_front();
        held_ = true;
        lock.unlock();
        Flight::can_fly(batch) ? take_off(std::move(batch), done) : walk(std::move(batch), *done);
        done.reset();
        lock.lock();
        held_ = false;
        --obstacles_;
        continue;
      }
      if (!flights_.empty()) active = Clock::now();
      sleeping_ = Clock::now() - active >= watch_time;
      nanoseconds waited = flights_.empty() ? watch_time : age_of(*flights_.front());
      sleeping_ ? changed_.wait(lock) : void(changed_.wait_for(lock, pause_after(waited)));
      sleeping_ = false;
      // A report would hold up a thread that is launching, so it is put off for a while.
      bool is_launching = !flights_.empty() && age_of(*flights_.back()) < launch_gap &&
                          age_of(*flights_.front()) < watch_time;
      lock.unlock();
      if (!is_launching) watch_all();
      land_flights([] { return false; });
      lock.lock();
    }
  }

  Gpu& gpu_;
  Timer& timer_;
  const Pool<Stream>::Loan stream_;

  std::mutex order_;  // held while a caller decides what becomes of its batch, and issues it
  std::mutex mutex_;  // guards the rest, and is never held for long
  std::condition_variable changed_;
  std::deque<Ref<Flight>> flights_;
  std::deque<std::pair<Batch, Ref<Event>>> backlog_;
  bool held_ = false;  // one thread has the stream to itself
  bool sleeping_ = false, closed_ = false;
  // These may be read with no lock.
  std::atomic<size_t> obstacles_ = 0;  // batches that the host has yet to issue or to finish
  std::atomic<bool> has_thread_ = false;

  // Whoever sets landing_ owns the rest, and polls with no lock.
  std::atomic<bool> landing_ = false;
  Flight* oldest_ = nullptr;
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
