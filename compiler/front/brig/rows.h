// The instructions, one row each.
#pragma once

#include "compiler/front/brig/body.h"

namespace tercel::brig {

struct Row {
  uint16_t opcode;
  const char* name;

  // The classes that the instruction's type may have, or 0 if the row does not care. Without Type::packed,
  // the row sees one element of a packed type at a time.
  uint8_t types = 0;

  // The operands after the first that the row wants read: 't' has the instruction's type, 's' its source
  // type, 'u' is a u32 and 'c' a b1.
  std::string_view sources;

  // The result goes to the first operand, unless it is null. With no function, the row is not supported.
  Value* (*compute)(Body& b, Values x) = nullptr;
};

#define ROW []([[maybe_unused]] Body & b, [[maybe_unused]] Values x)->Value*

std::span<const Row> arithmetic_rows();
std::span<const Row> control_rows();
std::span<const Row> image_rows();
std::span<const Row> lanes_rows();
std::span<const Row> launch_rows();
std::span<const Row> memory_rows();
std::span<const Row> synchronization_rows();

// What several files of rows use.

inline constexpr uint8_t integers = Type::integer, any = 0;

inline Value* at(Body& b, Value* pointer, uint64_t offset) {
  return b.CreateConstGEP1_64(b.getInt8Ty(), pointer, offset);
}
inline Value* as_number(Body& b, Value* pointer) { return b.CreatePtrToInt(pointer, b.result_type()); }
inline Value* widened(Body& b, Value* x) { return b.CreateZExtOrTrunc(x, b.result_type()); }

template <intrinsic::ID id>
Value* emit(Body& b, Values x = {}) {
  b.call_intrinsic(b.getVoidTy(), id, x);
  return nullptr;
}

}  // namespace tercel::brig
