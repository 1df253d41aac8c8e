// Runs a grid's groups, each wave as a fiber if it may have to wait.
#pragma once

#include "devices/cpu/grid.h"

namespace tercel::cpu {

// Runs all groups, on the calling thread and the pool's. A fault or trap becomes the grid's error.
void run_groups(Grid& grid);

}  // namespace tercel::cpu
