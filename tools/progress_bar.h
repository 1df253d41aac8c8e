// Shows how far a long command has come, on standard error.
#pragma once

#include <mutex>
#include <string>

#include "core/base/notifier.h"

namespace tercel {

// A terminal gets a bar that is drawn again and again. A log gets a line every few seconds. Thread-safe.
class ProgressBar : Pinned {
 public:
  // `what` names the steps, as in "kernels compiled".
  ProgressBar(size_t steps, std::string what) : steps_(steps), what_(std::move(what)) {}
  ~ProgressBar() { erase(); }

  void advance();

  // Prints a line that the bar does not overwrite.
  void say(std::string_view line);

 private:
  void erase();

  const size_t steps_;
  const std::string what_;
  const Deadline start_ = Clock::now();
  std::mutex mutex_;
  size_t done_ = 0;
  Deadline last_shown_ = start_;
  bool is_drawn_ = false;
};

}  // namespace tercel
