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
std::span<const Row> system_rows();

const Row* find_row(uint16_t opcode);
void apply(const Row& row, Body& b);

// Floating-point operations that round as the instruction in hand says.
Value* rounded_add(Body& b, Value* x, Value* y);
Value* rounded_multiply(Body& b, Value* x, Value* y);
Value* rounded_fma(Body& b, Value* x, Value* y, Value* z);
Value* rounded_divide(Body& b, Value* x, Value* y);
Value* rounded_sqrt(Body& b, Value* x);

// From the instruction's source type to its type.
Value* convert(Body& b, Value* x);

}  // namespace tercel::brig
