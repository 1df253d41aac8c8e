#include "core/program/promotion.h"

#include <bit>

#include "core/base/environment.h"

namespace tercel {
namespace {

// A kernel is hot when its heat is this part of its cost. Waiting longer would lose more to slow code, if the
// kernel goes on, than compiling loses if it does not.
constexpr uint64_t hot_share = 2;

// A program that is run again will be run many times, so a cheap kernel needs less heat from earlier runs.
constexpr uint64_t cheap_share = 8;

// Less heat is not worth a file.
constexpr uint64_t least_noted_ns = 500'000;

}  // namespace

Optimization optimization() {
  static const Optimization chosen = [] {
    const std::string name = setting("TERCEL_OPTIMIZE");
    if (name == "never") return Optimization::never;
    // Whoever reads the compiler's stages wants those of optimised code.
    return name == "always" || std::getenv("TERCEL_DUMP_DIR") ? Optimization::always : Optimization::when_hot;
  }();
  return chosen;
}

Promotion::Promotion(Ref<CompileJob> job, uint64_t cost_ns)
    : job_(std::move(job)), cost_ns_(cost_ns), earlier_heat_ns_(load_heat(job_->request())) {}

bool Promotion::is_cheap() const { return std::chrono::nanoseconds(cost_ns_) <= short_wait; }

// The cost is a guess, and knows nothing of loops that are yet to be unrolled.
Ref<DeviceCode> Promotion::optimize_if_cheap() {
  return is_cheap() ? job_->code_within(short_wait + std::chrono::nanoseconds(cost_ns_)) : nullptr;
}

bool Promotion::is_hot(uint64_t own_heat_ns) const {
  return earlier_heat_ns_ + own_heat_ns >= cost_ns_ / hot_share;
}

bool Promotion::is_overdue() const {
  return earlier_heat_ns_ >= cost_ns_ / (is_cheap() ? cheap_share : hot_share);
}

void Promotion::add_heat(uint64_t ns) {
  const uint64_t before = own_heat_ns_.fetch_add(ns), now = before + ns;
  const bool turns_hot = is_hot(now) && !is_hot(before);
  // Noted each time that it doubles, since a process may end in any way.
  if (turns_hot || std::bit_width(now / least_noted_ns) > std::bit_width(before / least_noted_ns))
    store_heat(job_->request(), earlier_heat_ns_ + now);
  if (turns_hot) job_->start_in_background();
}

// A program that times a kernel leaves out its first launch, and expects the others to run at full speed.
void Promotion::end_launch() {
  if (!has_launched_.exchange(true) && is_hot(own_heat_ns_)) optimize_if_cheap();
}

}  // namespace tercel
