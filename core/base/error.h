// Errors are values: a kind that each frontend maps to its own codes, and a message that names the cause.
#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace tercel {

enum class Errc {
  invalid_argument,
  invalid_pointer,   // not in a live allocation, or a range that leaves one
  invalid_geometry,  // a grid or group size that the kernel or device cannot take
  out_of_resources,  // too much group or private memory
  out_of_memory,
  no_device,
  not_found,           // no such kernel or variable
  invalid_code,        // a damaged bundle, code object or bitcode module
  no_code_for_target,  // a sound container with nothing that the device can run
  compile_failed,
  interrupted,  // the user pressed Ctrl-C during a long compile
  not_supported,
  kernel_fault,       // a kernel touched memory that is not there
  kernel_trap,        // a kernel trapped, as a failed assert does
  dependency_failed,  // a command waited for an event that failed
  system,             // the operating system or the installation failed us
  api,                // raised by a frontend, which put its own code in Error::api_code
};

struct Error {
  Errc kind;
  std::string message;
  int api_code = 0;  // opaque to the core
};

template <class T>
using Result = std::expected<T, Error>;
using Status = Result<void>;
using Failure = std::unexpected<Error>;

template <class... Args>
Failure fail(Errc kind, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{kind, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace tercel

// The value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                              \
  ({                                                                          \
    auto try_result = (__VA_ARGS__);                                          \
    if (!try_result) return ::tercel::Failure(std::move(try_result).error()); \
    *std::move(try_result);                                                   \
  })
