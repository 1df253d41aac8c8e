#include "core/queue/command.h"

#include "core/program/program.h"
#include "core/services/hostcall_buffer.h"
#include "core/services/kernel_failure.h"
#include "core/services/printf.h"

namespace tercel {

Status Dispatch::finish(Status outcome) const {
  const Status served = hostcall_buffer ? hostcall_buffer->end_dispatch(this, !outcome) : Status();
  if (outcome && !served)
    outcome =
        fail(served.error().kind, "kernel {} failed: {}", kernel->display_name(), served.error().message);
  if (printf_buffer) printf_buffer->print(kernel->program().info().printf_formats);
  if (!outcome && is_kernel_failure(outcome.error()) && on_kernel_failure) on_kernel_failure(outcome.error());
  return outcome;
}

Result<size_t> span_of(Extent extent, Pitch pitch) {
  if (!extent.width || !extent.rows || !extent.slices) return 0;
  size_t rows = 0, slices = 0, span = 0;
  if (__builtin_mul_overflow(extent.rows - 1, pitch.row, &rows) ||
      __builtin_mul_overflow(extent.slices - 1, pitch.slice, &slices) ||
      __builtin_add_overflow(rows, slices, &span) || __builtin_add_overflow(span, extent.width, &span))
    return fail(Errc::invalid_argument, "a region of {} x {} x {} bytes with pitches {} and {} overflows",
                extent.width, extent.rows, extent.slices, pitch.row, pitch.slice);
  return span;
}

Status Wait::await() const {
  const Status& outcome = event->wait();
  if (outcome || !inherit_failure) return {};
  return fail(Errc::dependency_failed, "an event that it waited for failed: {}", outcome.error().message);
}

bool WaitValue::passes(uint64_t seen) const {
  uint64_t bits = word.size == sizeof(uint32_t) ? mask & UINT32_MAX : mask;
  switch (test) {
  case Test::at_least: return (seen & bits) >= value;
  case Test::equal: return (seen & bits) == value;
  case Test::any_bit_set: return (seen & value & bits) != 0;
  case Test::any_bit_clear: return (~(seen | value) & bits) != 0;
  }
  return false;
}

}  // namespace tercel
