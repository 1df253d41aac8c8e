// Messages on standard error. TERCEL_LOG is `off`, `error` (the default) or `trace`.
#pragma once

#include <string_view>

namespace tercel {

// Prints "tercel: <where>: <message>" as one write.
void log_error(std::string_view where, std::string_view message);

// The same at the trace level: for API calls, and for errors that are a normal answer to a probe.
void log_trace(std::string_view where, std::string_view message);

}  // namespace tercel
