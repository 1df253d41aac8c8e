#include "core/event.h"

namespace tercel {

const Status& Event::wait() {
  if (Ref<Tracker> work = finished() ? nullptr : tracker()) work->await(*this);
  changed_.wait([&] { return finished(); });
  return outcome_;
}

void Event::when(State state, std::function<void()> callback) {
  {
    std::lock_guard lock(mutex_);
    if (state_ < state) {
      callbacks_.emplace_back(state, std::move(callback));
      return;
    }
  }
  callback();
}

void Event::start() {
  if (state() != State::pending) return;
  start_ns_ = now_ns();
  advance(State::running);
}

void Event::track(const Ref<Tracker>& tracker) {
  std::lock_guard lock(mutex_);
  tracker_ = tracker;
}

Ref<Tracker> Event::tracker() {
  std::lock_guard lock(mutex_);
  return tracker_.lock();
}

void Event::finish(Status outcome, std::optional<Times> measured) {
  start();
  outcome_ = std::move(outcome);
  if (measured) start_ns_ = measured->start_ns;
  end_ns_ = measured ? measured->end_ns : now_ns();
  advance(State::finished);
}

void Event::advance(State state) {
  std::vector<std::function<void()>> due;
  {
    std::lock_guard lock(mutex_);
    state_ = state;
    for (auto& [trigger, callback] : callbacks_)
      if (trigger == state) due.push_back(std::move(callback));
  }
  changed_.notify();
  for (auto& callback : due) callback();
}

}  // namespace tercel
