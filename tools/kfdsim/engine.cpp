#include "tools/kfdsim/engine.h"

#include "core/base/thread.h"

namespace tercel::kfdsim {

Status Engine::start() {
  return start_thread("kfdsim-queue", [self = shared_from_this()] {
    // A memory fault has been reported, and a stop needs no report.
    if (Status outcome = self->run(); !outcome && !self->is_halted()) {
      const Error& error = outcome.error();
      if (!error.message.empty()) self->report(error.message);
      std::ignore = self->deliver(error.kind == Errc::api ? Exception(error.api_code) : illegal_instruction);
    }
    self->notify(self->ended_);
  });
}

void Engine::stop() {
  notify(stopping_);
  watch();
  changed_.wait([&] { return ended_.load(); });
}

void Engine::set_paused(bool paused) {
  paused_ = paused;
  changed_.notify();
}

bool Engine::listen() {
  auto doorbell = gpu().doorbells->word<uint64_t>(doorbell_slot());
  if (doorbell == Gpu::silent) return false;
  uint64_t value = doorbell.exchange(Gpu::silent);
  if (value >> 32 == Gpu::silent >> 32) {
    report("its doorbell has 64 bits, and ignores a store of 32");
    return false;
  }
  for (uint64_t seen = rung_; seen <= value && !rung_.compare_exchange_weak(seen, value + 1);) continue;
  changed_.notify();
  return true;
}

std::optional<uint64_t> Engine::take_doorbell() {
  uint64_t rung = rung_.exchange(0);
  return rung ? std::optional(rung - 1) : std::nullopt;
}

Result<std::optional<uint64_t>> Engine::await_doorbell() {
  changed_.wait([&] { return stopping_ || (!paused_ && (rung_ || preempted_)); });
  if (is_halted()) return halted();
  preempted_ = false;
  return take_doorbell();
}

Status Engine::poll(const std::function<Result<bool>()>& ready) {
  for (const Deadline start = Clock::now(); !is_halted();) {
    if (!paused_ && TRY(ready())) return {};
    std::this_thread::sleep_for(pause_after(Clock::now() - start));
  }
  return halted();
}

void Engine::report(std::string_view message) const {
  gpu().report(fmt::format("queue {}: {}", arguments().queue_id, message));
}

}  // namespace tercel::kfdsim
