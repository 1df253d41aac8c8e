// The wrapper around every OpenCL entry point, and the errors that it turns into codes.
#pragma once

#include <CL/cl_icd.h>

#include <functional>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::cl {

// The program made a mistake. The message is printed.
template <class... Args>
Failure refuse(cl_int code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::api, fmt::format(format, std::forward<Args>(args)...), code});
}

// The normal answer to a probe, or a failure that has been reported already. The message is only traced.
template <class... Args>
Failure decline(cl_int code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::not_supported, fmt::format(format, std::forward<Args>(args)...), code});
}

cl_int code_of(const Error& error);

// Turns an exception into a failure.
Status catching(const std::function<Status()>& work);

// Runs a call, logs its outcome and returns its code.
cl_int run_entry(const char* name, const std::function<Status()>& body);

template <class Body>
cl_int entry(const char* name, Body body) {
  return run_entry(name, std::ref(body));
}

// For the calls that return a handle or a pointer, and their code through `error`.
template <class Body>
auto entry(const char* name, cl_int* error, Body body) {
  typename std::invoke_result_t<Body>::value_type made = nullptr;
  cl_int code = entry(name, [&]() -> Status {
    made = TRY(body());
    return {};
  });
  if (error) *error = code;
  return made;
}

// The rule of every list argument: a count and an array are given together or not at all.
Status check_list(cl_uint count, const void* list, std::string_view what, cl_int code = CL_INVALID_VALUE);

// The rule of every optional callback.
Status check_callback(bool has_callback, const void* user_data);

// Refuses any bit outside `known`.
Status check_flags(cl_bitfield flags, cl_bitfield known, std::string_view what);

}  // namespace tercel::cl
