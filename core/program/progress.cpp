#include "core/program/progress.h"

#include <signal.h>

#include <mutex>

#include "core/base/log.h"

namespace tercel {
namespace {

constexpr std::chrono::seconds time_between_messages{15};

// Without a handler, SIGINT ends the process. With one, such as Python's, the program can act on it only
// when our call returns. So while anyone listens, a counter stands in front of that handler.
class Interrupts {
 public:
  static uint64_t count() { return count_; }

  void listen() {
    std::lock_guard lock(mutex_);
    if (listeners_++) return;
    sigaction(SIGINT, nullptr, &program_);
    if (program_.sa_handler == SIG_DFL || program_.sa_handler == SIG_IGN) return;
    struct sigaction counting = program_;
    counting.sa_sigaction = on_interrupt;
    counting.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &counting, nullptr);
  }

  void stop_listening() {
    std::lock_guard lock(mutex_);
    struct sigaction current{};
    sigaction(SIGINT, nullptr, &current);
    if (--listeners_ == 0 && current.sa_sigaction == on_interrupt) sigaction(SIGINT, &program_, nullptr);
  }

 private:
  static void on_interrupt(int number, siginfo_t* info, void* context) {
    ++count_;
    if (program_.sa_flags & SA_SIGINFO)
      program_.sa_sigaction(number, info, context);
    else
      program_.sa_handler(number);
  }

  static inline std::atomic<uint64_t> count_ = 0;
  static inline struct sigaction program_{};
  std::mutex mutex_;
  unsigned listeners_ = 0;
};

}  // namespace

Progress::~Progress() {
  if (interrupts_before_) immortal<Interrupts>().stop_listening();
}

Status Progress::check() {
  if (!interrupts_before_) {
    interrupts_before_ = Interrupts::count();
    immortal<Interrupts>().listen();
  }
  if (Clock::now() - start_ >= next_message_) {
    log_error("compiling", fmt::format("{:.100} ({} s so far)", subject_, next_message_.count()));
    next_message_ += time_between_messages;
    is_long_ = true;
  }
  if (is_long_ && Interrupts::count() != *interrupts_before_) return fail(Errc::interrupted, "interrupted");
  return {};
}

}  // namespace tercel
