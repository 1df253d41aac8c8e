// What the entry points of comgr and ACL share: no exception leaves one, and each logs its outcome.
#pragma once

#include <functional>

#include "core/base/error.h"
#include "core/base/log.h"

namespace tercel {

inline Status attempt(const std::function<Status()>& work) try {
  return work();
} catch (const std::bad_alloc&) {
  return fail(Errc::out_of_memory, "the host is out of memory");
} catch (const std::exception& exception) {
  return fail(Errc::system, "{}", exception.what());
}

// An error of kind not_found is the normal answer to a probe, and is only traced.
inline void log_outcome(const char* name, const Status& status, const char* code_name) {
  if (status) return log_trace(name, code_name);
  const auto log = status.error().kind == Errc::not_found ? log_trace : log_error;
  log(name, fmt::format("{} ({})", status.error().message, code_name));
}

inline Status require(const void* argument, std::string_view what) {
  if (!argument) return fail(Errc::invalid_argument, "{} is null", what);
  return {};
}

// Stores an answer through the caller's pointer.
template <class T>
Status put(T* place, std::type_identity_t<T> value) {
  TRY(require(place, "the result pointer"));
  *place = std::move(value);
  return {};
}

}  // namespace tercel
