#include "core/base/fork.h"

#include <pthread.h>

#include <atomic>

namespace tercel {
namespace {

std::atomic<bool> is_forked = false;

}  // namespace

void bind_to_process() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

Status check_not_forked() {
  if (!is_forked) return {};
  return fail(Errc::system,
              "a child of fork() cannot use a device that its parent has used; fork before the first use, or "
              "exec, as Python's start method 'spawn' does");
}

}  // namespace tercel
