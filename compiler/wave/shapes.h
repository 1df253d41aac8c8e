// Finds how each value differs from lane to lane, together with the schedule, since each depends on the
// other.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "compiler/wave/schedule.h"

namespace tercel {

// A claim about the active lanes only.
struct Shape {
  enum Kind : uint8_t {
    unknown,  // undefined, or not reached yet
    uniform,  // one value for the wave
    strided,  // an integer or pointer that is base + position * stride in each row, with wrap-around
    varying,
  };

  Kind kind = unknown;
  bool guarded = false;   // strided only if a condition on the bases holds, which the code checks as it runs
  uint8_t zero_bits = 0;  // the low bits that are 0 in every base
  int64_t stride = 0;

  bool is_uniform() const { return kind <= uniform; }
  bool has_rows() const { return kind != varying; }
  bool operator==(const Shape&) const = default;
};

// What must be true of a row of an instruction's strided operand for the result to have its stride. The row's
// base is always the instruction applied to its operands' bases.
struct Condition {
  enum Kind : uint8_t {
    none,
    no_wrap,     // the operand does not wrap around within the row
    keeps_step,  // nor does it, and the instruction, which is monotonic, gives the last lane what is expected
    within_ones,    // the row differs only in the low bits that are all ones in the other operand
    within_zeros,   // or all zeros
    misses,         // the other operand is outside the row
    picks_operand,  // the select chooses it
  };

  Kind kind = none;
  unsigned operand = 0;
  bool is_signed = false;
  bool rows_agree = false;  // also, all rows have one result, which makes it uniform
};

// How a code generator runs a wave. It is made of rows, in which x counts up by one from a multiple of the
// row's length and y and z do not change.
struct WaveModel {
  unsigned lanes, row_lanes;
  bool irregular;               // nothing is known about x, y and z; the wave counts as one row
  bool swaps_axes = false;      // it is y that counts up in a row, and x that does not change
  bool follows_strides = true;  // or else arithmetic on a strided value is varying
  // The shape of an instruction that the generator knows better. An unknown shape follows from the operands.
  llvm::function_ref<std::optional<Shape>(const llvm::Instruction&)> source;
  // Takes each condition to hold for as long as the wave could still start again, which is until it writes
  // with an instruction that is not repeatable.
  bool speculates = false;
  llvm::function_ref<bool(const llvm::Instruction&)> is_repeatable{};
};

class Shapes {
 public:
  // The function has been through normalize_loops(), and is not changed.
  // Only integer addresses have strides. Arguments are varying, except a kernel's and those marked inreg.
  Shapes(llvm::Function& function, const WaveModel& model, const llvm::DataLayout& data_layout);

  const Schedule& schedule() const { return schedule_; }
  Shape of(const llvm::Value* value) const;
  Condition condition_for(const llvm::Instruction& instruction) const {
    return conditions_.lookup(&instruction);
  }
  // Whether the instruction's shape is right only if its condition holds, and yet is not guarded.
  bool is_speculated(const llvm::Instruction& instruction) const;

 private:
  void find_restartable(const WaveModel& model);

  Schedule schedule_;
  llvm::DenseSet<const llvm::Instruction*> restartable_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
  llvm::DenseMap<const llvm::Value*, Condition> conditions_;
};

}  // namespace tercel
