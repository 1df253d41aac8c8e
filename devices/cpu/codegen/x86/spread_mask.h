// Masks for rows whose lanes are not an element apart. LLVM would shuffle a mask register's bits one by one.
#pragma once

#include "devices/cpu/codegen/emit/builder.h"

namespace tercel::cpu {

// The elements that a row's active lanes reach, from the lowest address up, in masks of `length` elements.
// Each lane has `count` of them, `step` after the lane before. The step's size is from `count` to 64.
Parts spread_mask(WaveBuilder& wave, unsigned row, int64_t step, unsigned count, unsigned length);

}  // namespace tercel::cpu
