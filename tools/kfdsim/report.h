// How the driver says no.
#pragma once

#include <cerrno>
#include <cstdio>

#include "core/base/error.h"

namespace tercel::kfdsim {

inline void report(std::string_view message) { fmt::print(stderr, "tercel-kfdsim: {}\n", message); }

// An errno that a correct client may meet.
inline Failure decline(int error) { return Failure(Error{Errc::api, "", error}); }

// An errno for a broken rule, which is also printed. A packet processor's code is an Exception instead.
template <class... Args>
Failure refuse(int code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::api, fmt::format(format, std::forward<Args>(args)...), code});
}

}  // namespace tercel::kfdsim
