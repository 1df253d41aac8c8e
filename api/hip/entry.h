// The wrapper around every entry point, and the ways in which a body fails.
#pragma once

#include <type_traits>

#include "core/base/error.h"
#include "include/tercel/hip.h"

namespace tercel::hip {

enum class Call {
  ordinary,
  probe,       // failure is a normal answer, so it is only traced
  deviceless,  // works even if no device opens
  deviceless_probe,
};

hipError_t run_entry(const char* name, Call call, Status (*body)(void*), void* closure);

// Opens the devices, runs `body`, reports its error and records it as the thread's last.
template <class Body>
hipError_t entry(const char* name, Call call, Body body) {
  return run_entry(
      name, call, [](void* closure) -> Status { return (*static_cast<Body*>(closure))(); }, &body);
}

template <class Body>
hipError_t entry(const char* name, Body body) {
  return entry(name, Call::ordinary, body);
}

// Whether the program made the running call by its _spt name. The stubs give every function that name.
bool is_per_thread_call();

hipError_t code_of(const Error& error);
const char* name_of(hipError_t code);

using tercel::fail;

template <class... Args>
Failure fail(hipError_t code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::api, fmt::format(format, std::forward<Args>(args)...), code});
}

// Gives a failure of the core the code that HIP has for it in this call.
template <class T>
Result<T> failing_as(hipError_t code, Result<T> result) {
  if (!result) return Failure(Error{Errc::api, std::move(result.error().message), code});
  return result;
}

Status require(const void* argument, const char* what);
Status check_flags(uint64_t flags, uint64_t known);

// For an unsigned enumeration whose values run from 0 to `last`.
template <class Enum>
Status check_choice(Enum value, Enum last) {
  if (value > last)
    return fail(hipErrorInvalidValue, "{} is not one of the choices 0 to {}", std::to_underlying(value),
                std::to_underlying(last));
  return {};
}

// Stores a call's result.
template <class T>
Status put(T* out, const std::type_identity_t<T>& value) {
  TRY(require(out, "the result pointer"));
  *out = value;
  return {};
}

}  // namespace tercel::hip
