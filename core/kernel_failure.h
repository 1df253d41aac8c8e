// A kernel's fault or trap must not go unnoticed, even by a program that ignores return codes.
#pragma once

#include <optional>

#include "core/error.h"

namespace tercel {

inline bool is_kernel_failure(const Error& error) {
  return error.kind == Errc::kernel_fault || error.kind == Errc::kernel_trap;
}

// What HIP_SKIP_ABORT_ON_GPU_ERROR says now, if it is set.
std::optional<bool> skips_abort();

// Prints the error and aborts.
[[noreturn]] void abort_for(std::string_view where, const Error& error);

// If the process goes on to exit with the status 0, it exits with 1.
void forbid_success();

}  // namespace tercel
