// A kernel's fault or trap must not go unnoticed, even by a program that ignores return codes.
#pragma once

#include <optional>

#include "core/base/error.h"

namespace tercel {

inline bool is_kernel_failure(const Error& error) {
  return error.kind == Errc::kernel_fault || error.kind == Errc::kernel_trap;
}

// What HIP_SKIP_ABORT_ON_GPU_ERROR says now, if it is set.
std::optional<bool> skips_abort();

// Prints the error and aborts.
[[noreturn]] void abort_for(std::string_view where, const Error& error);

// Says that nothing more is to run, so a kernel that waits for another may wait for ever. The cpu and cuda
// devices then make it fail.
void abandon_kernels();
bool are_kernels_abandoned();

// If the process goes on to exit with the status 0, it exits with 1.
void forbid_success();

}  // namespace tercel
