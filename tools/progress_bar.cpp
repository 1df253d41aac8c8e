#include "tools/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

namespace tercel {
namespace {

constexpr size_t bar_width = 30;
constexpr std::chrono::milliseconds terminal_interval{100}, log_interval{5000};

}  // namespace

void ProgressBar::advance() {
  static const bool is_terminal = isatty(STDERR_FILENO);
  std::lock_guard lock(mutex_);
  ++done_;
  const Deadline now = Clock::now();
  if (now - last_shown_ < (is_terminal ? terminal_interval : log_interval)) return;
  last_shown_ = now;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  const std::string line = fmt::format(
      "[{:<{}}] {} of {} {}, {:.0f} s left", std::string(bar_width * done_ / steps_, '#'), bar_width, done_,
      steps_, what_, seconds * static_cast<double>(steps_ - done_) / static_cast<double>(done_));
  erase();
  fmt::print(stderr, "{}{}", line, is_terminal ? "" : "\n");
  is_drawn_ = is_terminal;
}

void ProgressBar::say(std::string_view line) {
  std::lock_guard lock(mutex_);
  erase();
  fmt::print(stderr, "{}\n", line);
}

void ProgressBar::erase() {
  if (std::exchange(is_drawn_, false)) fmt::print(stderr, "\r\033[K");
}

}  // namespace tercel
