#include "api/hip/kernel_failure.h"

#include <atomic>
#include <mutex>

#include "api/hip/generation.h"
#include "core/base/log.h"
#include "core/services/kernel_failure.h"

namespace tercel::hip {
namespace {

std::atomic<const Error*> first_failure = nullptr;

}  // namespace

void on_kernel_failure(const Error& error) {
  static std::once_flag once;
  std::call_once(once, [&] {
    const std::optional<bool> skips = skips_abort();
    if (!skips.value_or(generation.survives_kernel_failure)) abort_for("HIP", error);
    log_error("HIP", error.message + ". Every later call fails");
    // AMD's runtime would let a program that ignores return codes succeed. One that asks to go on may.
    if (!skips) forbid_success();
    first_failure = new Error(error);
    abandon_kernels();
  });
}

const Error* kernel_failure() { return first_failure; }

}  // namespace tercel::hip
