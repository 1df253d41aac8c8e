// The subcommands of `tercel`. Each returns the exit status.
#pragma once

namespace tercel {

inline constexpr int exit_usage = 2;

// Replaces the process with `command`, a null-terminated argument list. Returns only if that fails.
int run(char* const* command);

int info();

}  // namespace tercel
