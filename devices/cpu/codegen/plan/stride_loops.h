// A wave that runs a grid-stride loop to its end takes a few bytes from each page, and leaves the rest for
// the next wave to fetch again. So the waves of a group take turns, and each prefetches for its next one.
#pragma once

#include <llvm/IR/Instructions.h>

namespace tercel::cpu {

// A loop in which neighbouring lanes reach neighbouring memory, and all move on by one unknown step.
struct StrideLoop {
  llvm::BasicBlock *header, *latch;
  llvm::Value* step;
  llvm::SmallVector<std::pair<llvm::Instruction*, int64_t>> accesses;  // and their bytes for a step of 1
};

void take_turns(const StrideLoop& loop);

}  // namespace tercel::cpu
