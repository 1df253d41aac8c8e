// The progress and outcome of one batch of commands, or of something that the host does.
#pragma once

#include <functional>
#include <mutex>

#include "core/error.h"
#include "core/notifier.h"

namespace tercel {

// Moves forward only, and finishes once. Thread-safe.
class Event : Pinned {
 public:
  enum class State { pending, running, finished };

  State state() const { return state_.load(); }
  bool finished() const { return state() == State::finished; }

  // Blocks until the event has finished.
  const Status& wait();

  // Valid once finished. The times are on now_ns()'s clock.
  const Status& outcome() const { return outcome_; }
  uint64_t start_ns() const { return start_ns_; }
  uint64_t end_ns() const { return end_ns_; }

  // Calls `callback` once the event is in `state` or past it: at once, or on the thread that moves it there.
  // No lock is held, and waiters may already have gone on.
  void when(State state, std::function<void()> callback);

  // Called by whoever does the work, holding a reference. finish() implies start().
  void start();
  void finish(Status outcome);

 private:
  void advance(State state);

  std::atomic<State> state_ = State::pending;
  Status outcome_;
  uint64_t start_ns_ = 0;
  uint64_t end_ns_ = 0;
  Notifier changed_;
  std::mutex mutex_;
  std::vector<std::pair<State, std::function<void()>>> callbacks_;
};

}  // namespace tercel
