// Pure integer expressions. Each knows bounds on its value, which is how the generator keeps indices inside
// their arrays and signed arithmetic free of overflow without hiding the address shapes behind masks.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace random_kernel {

// Holds any value of any Type.
using Wide = __int128;

struct Type {
  int bits = 32;
  bool is_signed = false;
  int components = 1;

  bool operator==(const Type&) const = default;
  Wide lowest() const { return is_signed ? -(Wide(1) << (bits - 1)) : 0; }
  Wide highest() const { return lowest() + (Wide(1) << bits) - 1; }
  Wide wrap(Wide value) const { return ((value - lowest()) & ((Wide(1) << bits) - 1)) + lowest(); }
};

inline constexpr Type u8{8}, u16{16}, u32{32}, u64{64}, u32x4{32, false, 4};
inline constexpr Type i8{8, true}, i16{16, true}, i32{32, true}, i64{64, true};

enum class Op {
  // Leaves. `number` is the value, an index into the program's list, or the dimension.
  constant,
  variable,
  argument,
  global_id,
  local_id,
  group_id,
  global_size,
  local_size,
  num_groups,
  global_offset,
  // `number` is the array or the component.
  element,
  component,
  cast,
  vector,
  select,
  // Operators of C, whose narrow operands are promoted.
  add,
  subtract,
  multiply,
  divide,
  remainder,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  // Built-in functions.
  min,
  max,
  mul_hi,
  rotate,
  clz,
  popcount,
};

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op op;
  Type type;
  Wide number = 0;
  std::vector<Expr> operands;
  Wide low = type.lowest();
  Wide high = type.highest();
  bool uniform = true;  // the same for all work-items of a group
};

Expr make(Node node);  // uniform only if its operands are
Expr constant(Type type, Wide value);
Expr cast(Type type, const Expr& value);
Expr select(const Expr& condition, const Expr& yes, const Expr& no);

// Converts the operands to the type of the first. A divisor must be positive wherever it is evaluated.
// Signed arithmetic that might overflow is done unsigned.
Expr apply(Op op, std::vector<Expr> operands);
Expr apply(Op op, const Expr& left, Wide right);

}  // namespace random_kernel
