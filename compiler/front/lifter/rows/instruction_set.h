// The rows of all targets. The decoder yields only the instructions that a target has.
#pragma once

#include "compiler/front/lifter/rows/table.h"

namespace tercel::lifter {

// An unknown instruction gets a row that refuses it.
const Row& row_of(const Instruction& instruction);

}  // namespace tercel::lifter
