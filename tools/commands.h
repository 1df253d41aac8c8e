// The subcommands of `tercel`. Each returns the exit status.
#pragma once

#include <cstdint>
#include <string>

namespace tercel {

inline constexpr int exit_usage = 2;

// Replaces the process with `command`, a null-terminated argument list. Returns only if that fails.
int run(char* const* command);

int info();

struct InspectOptions {
  std::string file;
  uint32_t every = 1;  // checks every Nth kernel of each code object
  bool quiet = false;
};

int inspect(const InspectOptions& options);

}  // namespace tercel
