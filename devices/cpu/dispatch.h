// Runs a kernel's grid on the thread pool.
#pragma once

#include "core/queue/command.h"

namespace tercel::cpu {

Status execute(const Dispatch& dispatch);

}  // namespace tercel::cpu
