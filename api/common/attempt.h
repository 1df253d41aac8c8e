// Keeps exceptions from leaving an entry point.
#pragma once

#include <functional>

#include "core/error.h"

namespace tercel {

inline Status attempt(const std::function<Status()>& work) try {
  return work();
} catch (const std::bad_alloc&) {
  return fail(Errc::out_of_memory, "the host is out of memory");
} catch (const std::exception& exception) {
  return fail(Errc::system, "{}", exception.what());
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
