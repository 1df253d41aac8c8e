// What a thread does while it waits for a compile.
#pragma once

#include <string>

#include "core/base/error.h"
#include "core/base/notifier.h"

namespace tercel {

// Tells the user of a long wait, and notices Ctrl-C in a program that has its own handler for it.
class Progress : Pinned {
 public:
  // How often to call check().
  static constexpr std::chrono::milliseconds tick{10};

  // `subject` is what is being compiled.
  explicit Progress(std::string_view subject) : subject_(subject) {}
  ~Progress();

  // Fails with Errc::interrupted if the wait is a long one and the user has pressed Ctrl-C.
  Status check();

 private:
  const std::string_view subject_;
  const Deadline start_ = Clock::now();
  std::chrono::seconds next_message_{2};
  bool is_long_ = false;
  std::optional<uint64_t> interrupts_before_;  // set once it listens
};

}  // namespace tercel
