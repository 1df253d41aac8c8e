// Runs a command as a child, for the options of `tercel run` that have something to say when it has ended.
#pragma once

#include <functional>

#include "core/base/error.h"
#include "tools/commands.h"

namespace tercel {

// Returns the exit status. `start` replaces the process with the command, or returns a status.
Result<int> supervise(const RunOptions& options, const std::function<int()>& start);

}  // namespace tercel
