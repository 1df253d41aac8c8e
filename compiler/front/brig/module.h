// Reads BRIG, the binary form of HSAIL 1.0. Every offset and size is checked where it is used.
#pragma once

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "core/program/hsail.h"

namespace tercel::brig {

// Nearly every read can fail, so the front end throws this, and finalize() turns it back into a value.
struct Refusal {
  FinalizeResult::Outcome outcome;
  std::string cause;
};

template <FinalizeResult::Outcome outcome = FinalizeResult::Outcome::damaged, class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{outcome, fmt::format(format, std::forward<Args>(args)...)};
}

enum class Kind : uint16_t {
  control = 0x1003,
  fbarrier = 0x1005,
  function,
  indirect_function,
  kernel,
  label,
  module = 0x100b,
  signature = 0x100d,
  variable,
  first_instruction = 0x2000,
  address = 0x3000,
  align,
  code_list,
  code_reference,
  bytes,
  constant_list = 0x3007,
  operand_list = 0x3009,
  reg,
  wave_size = 0x300c,
};

enum class Segment : uint8_t { none, flat, global, readonly, kernarg, group, priv, spill, arg };

// A number, bits or a handle, or a packed vector of numbers.
struct Type {
  enum Class : uint8_t { integer = 1, real = 2, raw = 4, packed = 8 };

  unsigned element_bits() const;
  unsigned bits() const { return is_packed() ? 16 << (code >> 5 & 3) : element_bits(); }
  bool is_packed() const { return code >> 5 & 3; }
  bool is_signed() const { return base() >= 5 && base() <= 8; }
  Class element_class() const { return base() <= 8 ? integer : base() <= 11 ? real : raw; }
  unsigned base() const { return code & 31; }

  uint16_t code = 0;
};

inline constexpr Type u32{3}, u64{4}, b1{12};

// One record of the code or operand section.
struct Entry {
  // The fields after its size and kind, or after `skip` more bytes.
  template <class Fields>
  Fields as(size_t skip = 0) const {
    if (bytes.size() < 4 + skip + sizeof(Fields)) refuse("the record at {} is cut short", offset);
    Fields fields;
    std::memcpy(&fields, bytes.data() + 4 + skip, sizeof fields);
    return fields;
  }

  const Entry& expect(Kind wanted) const;
  bool is_routine() const { return kind >= Kind::function && kind <= Kind::kernel; }
  bool is_variable() const { return kind == Kind::variable || kind == Kind::fbarrier; }
  uint32_t end() const { return offset + bytes.size(); }

  Kind kind;
  uint32_t offset;
  Bytes bytes;
};

// What variables and routines have in common.
struct Declaration {
  std::string name;  // "&MODULE::&NAME" if the module keeps it to itself
  bool is_definition = false;
  bool is_top_level = false;
};

// An fbarrier is a word in group memory.
struct Variable : Declaration {
  Type type;
  Segment segment;
  uint64_t size, alignment;
  bool per_program = false;  // and not per agent
  uint32_t initializer = 0;  // an operand, if it has one
};

// A kernel or a function.
struct Routine : Declaration {
  bool is_kernel;
  std::vector<Entry> outputs, inputs, body;
  uint32_t end;
};

// The fields of all instruction formats. Those that its format lacks are zero.
struct Instruction {
  uint16_t opcode;
  Type type, source_type;
  Segment segment;
  uint8_t operation;  // of a comparison, an atomic or a signal; for an image, the geometry
  uint8_t rounding, packing, order, scope, alignment;
  bool flush;
  std::vector<Entry> operands;
};

class Module {
 public:
  explicit Module(Bytes bytes);

  Entry code(uint32_t offset) const { return entry_in(code_, offset); }
  Entry operand(uint32_t offset) const { return entry_in(operands_, offset); }
  Bytes data(uint32_t offset) const;

  // The value of a constant operand, and its low 64 bits.
  Bytes constant(const Entry& operand) const { return data(operand.expect(Kind::bytes).as<uint32_t>(4)); }
  uint64_t number(const Entry& operand) const;

  // The records whose offsets are listed at `offset` in the data.
  std::vector<Entry> code_list(uint32_t offset) const { return list_in(code_, offset); }
  std::vector<Entry> operand_list(uint32_t offset) const { return list_in(operands_, offset); }

  Declaration declaration(const Entry& entry) const;
  Variable variable(const Entry& entry) const;
  Routine routine(const Entry& entry) const;
  Instruction instruction(const Entry& entry) const;
  Blob initial_value(const Variable& variable) const;

  std::string name;
  bool large_model, full_profile;
  FinalizeRequest::Rounding rounding;
  std::vector<Entry> symbols;  // its top-level variables and routines

 private:
  static Entry entry_in(Bytes section, uint32_t offset);
  std::vector<Entry> list_in(Bytes section, uint32_t offset) const;
  std::string identifier(uint32_t offset) const;

  Bytes data_, code_, operands_;
};

}  // namespace tercel::brig
