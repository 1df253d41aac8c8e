#include "core/event.h"

namespace tercel {

const Status& Event::wait() {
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

void Event::finish(Status outcome) {
  start();
  outcome_ = std::move(outcome);
  end_ns_ = now_ns();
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
