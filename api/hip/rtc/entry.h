// The wrapper around hipRTC's entry points. They share no state with the rest of HIP.
#pragma once

#include <functional>

#include "core/program/compiler.h"
#include "include/tercel/hiprtc.h"

namespace tercel::hip::rtc {

// Runs `body`, and reports its error.
hiprtcResult entry(const char* name, const std::function<Status()>& body);

template <class... Args>
Failure fail(hiprtcResult code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::api, fmt::format(format, std::forward<Args>(args)...), code});
}

Status require(const void* argument, const char* what);

// Builds for the devices' target, unless the request names one.
Result<BuildResult> build(BuildRequest request);

}  // namespace tercel::hip::rtc
