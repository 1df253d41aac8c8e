#include "compiler/contained.h"

#include <clang/Basic/Version.h>
#include <dlfcn.h>
#include <llvm-c/Core.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/ErrorHandling.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <cfenv>
#include <condition_variable>
#include <mutex>

#include "core/base/exit_hooks.h"
#include "core/base/fault_guard.h"
#include "core/base/thread.h"
#include "core/program/progress.h"

namespace tercel {
namespace {

// Clang and LLVM recurse as deeply as the source nests, and the caller's stack may be small.
constexpr size_t stack_bytes = size_t{256} << 20;

// Debuggers pass it on in silence, and by default it does nothing.
constexpr int parking_signal = SIGURG;

// Set on the compiler's own threads. Another user of the same LLVM keeps the usual message and ending.
thread_local std::string* fatal_error = nullptr;

// LLVM exits if this returns.
void on_fatal_error(void*, const char* reason, bool) {
  if (!fatal_error) return fmt::print(stderr, "LLVM ERROR: {}\n", reason);
  *fatal_error = llvm::StringRef(reason).trim();
  std::abort();
}

const void* library_at(void* address) {
  dl_find_object found{};
  return _dl_find_object(address, &found) ? nullptr : found.dlfo_link_map;
}

// Elsewhere a thread may hold a lock that the process still needs, such as malloc's.
bool is_in_llvm(void* address) {
  const void* library = library_at(address);
  return library == library_at(reinterpret_cast<void*>(&LLVMContextCreate)) ||
         library == library_at(reinterpret_cast<void*>(&clang::getClangFullVersion));
}

// LLVM cannot be asked to stop, and one of its passes may take a minute. So its thread is parked: it sleeps
// in a signal's handler, where leak checkers still see all that it has allocated.
class Parking {
 public:
  Parking() {
    struct sigaction ours{};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigaction(parking_signal, &ours, &displaced_);
  }

  // Sets the flag if the thread was where it can be parked.
  static void try_to_park(pthread_t thread, std::atomic<bool>& is_parked) {
    immortal<Parking>();
    pthread_sigqueue(thread, parking_signal, {.sival_ptr = &is_parked});
  }

 private:
  static void on_signal(int number, siginfo_t* info, void* context) {
    if (info->si_code != SI_QUEUE || info->si_pid != getpid()) {
      if (displaced_.sa_flags & SA_SIGINFO) return displaced_.sa_sigaction(number, info, context);
      if (displaced_.sa_handler != SIG_DFL && displaced_.sa_handler != SIG_IGN) displaced_.sa_handler(number);
      return;
    }
    if (!is_in_llvm(std::bit_cast<void*>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP])))
      return;
    *static_cast<std::atomic<bool>*>(info->si_ptr) = true;
    for (;;) pause();
  }

  static inline struct sigaction displaced_{};
};

// What the work's thread shares with the one that waits for it.
class Run {
 public:
  void perform(Errc on_crash, llvm::function_ref<void()> work) {
    // A thread starts with its maker's modes, which may be those of a kernel that flushes denormals.
    std::fesetenv(FE_DFL_ENV);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, parking_signal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::unique_lock lock(mutex_);
    thread_ = pthread_self();
    lock.unlock();
    Status outcome = guard(on_crash, work);
    lock.lock();
    outcome_ = std::move(outcome);
    ended_.notify_one();
  }

  Status await(Attendance attendance) {
    Progress progress(attendance.subject);
    std::unique_lock lock(mutex_);
    for (unsigned ticks = 1; !has_ended_within(lock, Progress::tick); ++ticks) {
      // The process may exit at any time, and this must be stopped before LLVM's newest statics are
      // destroyed.
      if (attendance.must_stop && ticks % 8 == 1) renew_exit_hooks();
      Status patience = attendance.subject.empty() ? Status() : progress.check();
      if (attendance.must_stop && *attendance.must_stop) patience = fail(Errc::interrupted, "interrupted");
      if (patience) continue;
      while (!is_parked_ && !has_ended_within(lock, std::chrono::microseconds(100)))
        if (thread_) Parking::try_to_park(*thread_, is_parked_);
      return patience;
    }
    return outcome_.value_or(Status());
  }

 private:
  static Status guard(Errc on_crash, llvm::function_ref<void()> work) {
    std::string reason;
    fatal_error = &reason;
    try {
      const std::optional<Fault> fault = guarded(work);
      if (!fault) return {};
      if (!reason.empty()) return fail(on_crash, "{}", reason);
      return fail(on_crash, "the compiler crashed on this input ({})", fault->describe());
    } catch (const std::exception& exception) {
      return fail(on_crash, "the compiler failed on this input ({})", exception.what());
    }
  }

  bool has_ended_within(std::unique_lock<std::mutex>& lock, std::chrono::microseconds time) {
    return ended_.wait_for(lock, time, [&] { return outcome_.has_value(); });
  }

  std::atomic<bool> is_parked_ = false;
  std::mutex mutex_;  // guards all below
  std::condition_variable ended_;
  std::optional<pthread_t> thread_;
  std::optional<Status> outcome_;
};

}  // namespace

void catch_fatal_errors() { llvm::install_fatal_error_handler(on_fatal_error); }

Status run_contained(Errc on_crash, llvm::function_ref<void()> work, Attendance attendance) {
  auto run = std::make_shared<Run>();
  TRY(start_thread("tercel-compiler", [=] { run->perform(on_crash, work); }, stack_bytes));
  return run->await(attendance);
}

}  // namespace tercel
