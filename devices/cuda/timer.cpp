#include "devices/cuda/timer.h"

#include <cmath>

#include "core/base/notifier.h"

namespace tercel::cuda {
namespace {

// The driver gives differences as floats, which lose a tenth of a microsecond at this distance.
constexpr uint64_t reference_lifetime_ns = 2'000'000'000;

}  // namespace

Result<Timer::Stamp> Timer::stamp(CUstream stream) {
  Stamp event = TRY(events_.take([]() -> Result<CUevent> {
    CUevent made = nullptr;
    TRY(driver().create_event(&made, 0));
    return made;
  }));
  TRY(driver().record_event(event.get(), stream));
  return event;
}

// Of a few stamps on an idle stream, the one that took the least time is the best known.
Status Timer::calibrate() {
  auto stream = TRY(gpu_.take_stream());
  uint64_t shortest = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    uint64_t before = now_ns();
    Stamp event = TRY(stamp(stream->handle));
    TRY(driver().synchronize_event(event.get()));
    uint64_t taken = now_ns() - before;
    if (taken >= shortest) continue;
    shortest = taken;
    reference_ = std::move(event);
    reference_ns_ = before + taken / 2;
  }
  return {};
}

Result<uint64_t> Timer::time_of(const Stamp& stamp) {
  std::lock_guard lock(mutex_);
  if (!reference_ || now_ns() - reference_ns_ > reference_lifetime_ns) TRY(calibrate());
  float milliseconds = 0;
  TRY(driver().synchronize_event(stamp.get()));
  TRY(driver().elapsed_ms(&milliseconds, reference_.get(), stamp.get()));
  return reference_ns_ + std::llround(milliseconds * 1e6);
}

}  // namespace tercel::cuda
