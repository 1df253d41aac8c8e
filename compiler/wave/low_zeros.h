// How many low bits of an integer or a pointer are known to be 0.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Operator.h>

namespace tercel {

// No count is higher.
inline constexpr unsigned max_low_zeros = 16;

using ZerosOf = llvm::function_ref<unsigned(const llvm::Value*)>;

// The count for an operation's result, given those of its operands. Empty if it does not follow from them.
std::optional<unsigned> low_zeros_of(const llvm::User& operation, const llvm::DataLayout& layout,
                                     ZerosOf operand);

// The same for what the step adds to its pointer.
unsigned low_zeros_of_offset(const llvm::GEPOperator& step, const llvm::DataLayout& layout, ZerosOf operand);

// The counts that hold in every lane, for all of a function. Unlike LLVM's analysis, it follows them through
// any number of loops. Shapes applies the same rules to the first lane of each row.
class LowZeros {
 public:
  // The count of a value that the caller knows better.
  using Source = std::optional<unsigned> (*)(const llvm::Value&);

  LowZeros(llvm::Function& function, Source source);

  unsigned of(const llvm::Value* value) const;
  unsigned of_offset(const llvm::GEPOperator& step) const;

 private:
  unsigned infer(const llvm::Value& value) const;

  const llvm::DataLayout& layout_;
  const Source source_;
  llvm::DenseMap<const llvm::Value*, unsigned> zeros_;
};

}  // namespace tercel
