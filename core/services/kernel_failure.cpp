#include "core/services/kernel_failure.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/base/environment.h"
#include "core/base/log.h"

namespace tercel {
namespace {

std::atomic<bool> abandoned = false;

}  // namespace

std::optional<bool> skips_abort() {
  const std::string value = setting("HIP_SKIP_ABORT_ON_GPU_ERROR");
  if (value.empty()) return std::nullopt;
  return value != "0" && value != "false";
}

void abort_for(std::string_view where, const Error& error) {
  log_error(where, error.message);
  std::abort();
}

void abandon_kernels() { abandoned = true; }

bool are_kernels_abandoned() { return abandoned; }

void forbid_success() {
  // A child of fork() inherits the handler, but not the failure.
  static const pid_t failed = getpid();
  // In glibc, exit() from a handler runs the remaining handlers and changes only the status.
  auto correct = [](int status, void*) {
    if (status != EXIT_SUCCESS || getpid() != failed) return;
    log_error("exit", "a kernel has failed, so the status is 1 and not 0");
    std::exit(EXIT_FAILURE);
  };
  on_exit(correct, nullptr);
}

}  // namespace tercel
