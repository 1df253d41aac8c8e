// The few x86 instructions that quick code is made of.
#pragma once

#include <optional>

#include "core/base/types.h"

namespace tercel::cpu {

class Writer {
 public:
  using Label = uint32_t;

  // A place after a label, or else in the frame.
  struct Address {
    std::optional<Label> label{};
    uint64_t offset = 0;
  };

  static constexpr unsigned max_arguments = 6;
  static constexpr uint64_t frame_alignment = 64;

  Label new_label();
  void bind(Label label) { bind(label, bytes_.size()); }
  void bind(Label label, uint64_t position) { positions_[label] = position; }
  uint64_t position_of(Label label) const { return positions_[label]; }

  // Returns where the bytes start.
  uint64_t append(Bytes bytes, uint64_t alignment);

  // A function's start and its return.
  void enter(uint64_t frame_bytes);
  void leave();

  // The registers that hold a call's arguments, by number.
  void pass_address(unsigned argument, Address address);
  void load_argument(unsigned argument, Address from);
  void store_argument(unsigned argument, Address to);

  void store_address(Address address, Address to);
  void call(Label function);
  void jump(Label target);
  void jump_if(Address flag, bool is_set, Label target);
  void trap();

  // Every label that was used has been bound.
  Blob finish() &&;

 private:
  // Four bytes that hold an offset from a label, and are to hold the distance from their own end.
  struct Reference {
    uint64_t position;
    Label label;
  };

  void put(std::initializer_list<uint8_t> bytes);
  void put_word(uint32_t word);
  void put_reference(Label label, uint32_t offset = 0);
  void put_access(uint8_t opcode, uint8_t reg, Address address);

  Blob bytes_;
  std::vector<uint64_t> positions_;  // by label
  std::vector<Reference> references_;
};

}  // namespace tercel::cpu
