// Runs the compiler's work on a thread of its own, so that LLVM's failures do not end the process.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>

#include "core/base/error.h"

namespace tercel {

// What may end a wait early. The work's thread is then put to sleep for good.
struct Attendance {
  std::string_view subject{};  // if it is given, see Progress
  const std::atomic<bool>* must_stop = nullptr;
};

// Makes LLVM's fatal errors into crashes that run_contained() reports.
void catch_fatal_errors();

// LLVM crashes on some damaged input. What it had allocated is then lost, but the process goes on.
Status run_contained(Errc on_crash, llvm::function_ref<void()> work, Attendance attendance);

// The same for work that gives a Result.
template <class Work>
auto contained(Errc on_crash, Work work, Attendance attendance = {}) -> decltype(work()) {
  decltype(work()) answer = Failure(Error{});
  TRY(run_contained(on_crash, [&] { answer = work(); }, attendance));
  return answer;
}

}  // namespace tercel
