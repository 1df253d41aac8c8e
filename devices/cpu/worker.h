// Runs groups on one thread, each wave as a fiber if it may have to wait.
#pragma once

#include "devices/cpu/dispatch.h"

namespace tercel::cpu {

// Runs groups on the calling thread until the grid has none left. A fault or trap becomes the grid's error.
void run_groups(Grid& grid);

}  // namespace tercel::cpu
