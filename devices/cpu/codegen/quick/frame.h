// Where a function of quick code keeps its values.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

namespace tercel::cpu {

// Bytes that lie within another value's.
struct View {
  llvm::Value* value;
  uint64_t offset = 0;
};

// An instruction that only picks out bytes of its operand, such as a bitcast, needs no code and no slot.
std::optional<View> view_of(const llvm::Instruction& instruction);

// Follows views to a value that has memory of its own.
View whole_behind(llvm::Value* value);

// Keeps that many bytes in as few cache lines as can be.
uint64_t slot_alignment(uint64_t bytes);

// Gives each value a slot. Values whose lives do not overlap share one, so that the frame stays in the cache.
// No instruction's slot is that of one of its operands.
class Frame {
 public:
  // In `order`, each block follows its dominators.
  Frame(llvm::Function& function, llvm::ArrayRef<llvm::BasicBlock*> order);

  // These count from the frame's start.
  uint64_t slot_of(const llvm::Value* whole) const { return slots_.at(whole); }
  uint64_t memory_of(const llvm::AllocaInst* array) const { return arrays_.at(array); }

  uint64_t bytes() const { return bytes_; }
  uint64_t slot_bytes() const { return slot_bytes_; }  // without the arrays

 private:
  uint64_t reserve(uint64_t bytes);

  llvm::DenseMap<const llvm::Value*, uint64_t> slots_, arrays_;
  uint64_t bytes_ = 0, slot_bytes_ = 0;
};

}  // namespace tercel::cpu
