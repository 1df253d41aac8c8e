#include "devices/cpu/codegen/quick/writer.h"

#include <llvm/Support/Endian.h>

#include "devices/cpu/abi.h"

namespace tercel::cpu {
namespace {

constexpr uint8_t rax = 0;
constexpr uint8_t argument_registers[] = {7, 6, 2, 1, 8, 9};  // rdi, rsi, rdx, rcx, r8, r9

// Opcodes that have a register and a place in memory.
constexpr uint8_t lea = 0x8d, mov_from_memory = 0x8b, mov_to_memory = 0x89;

}  // namespace

Writer::Label Writer::new_label() {
  positions_.emplace_back();
  return positions_.size() - 1;
}

uint64_t Writer::append(Bytes bytes, uint64_t alignment) {
  const uint64_t start = align_up(bytes_.size(), alignment);
  bytes_.resize(start);
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  return start;
}

void Writer::put(std::initializer_list<uint8_t> bytes) { append(std::as_bytes(std::span(bytes)), 1); }

void Writer::put_word(uint32_t word) { append(std::as_bytes(std::span(&word, 1)), 1); }

void Writer::put_reference(Label label, uint32_t offset) {
  references_.push_back({bytes_.size(), label});
  put_word(offset);
}

// On 64 bits.
void Writer::put_access(uint8_t opcode, uint8_t reg, Address address) {
  put({static_cast<uint8_t>(reg < 8 ? 0x48 : 0x4c), opcode});
  auto with_register = [&](uint8_t mode) { return static_cast<uint8_t>(mode | reg % 8 << 3); };
  if (address.label) {
    put({with_register(0x05)});  // from rip
    put_reference(*address.label, address.offset);
  } else {
    put({with_register(0x84), 0x24});  // from rsp
    put_word(address.offset);
  }
}

void Writer::enter(uint64_t frame_bytes) {
  put({0x55, 0x48, 0x89, 0xe5});                                    // push rbp; mov rbp, rsp
  put({0x48, 0x83, 0xe4, static_cast<uint8_t>(-frame_alignment)});  // and rsp, ...
  // A large frame must not step over its stack's guard.
  for (uint64_t left = align_up(frame_bytes, frame_alignment); left;) {
    const uint64_t step = std::min<uint64_t>(left, stack_guard_bytes / 2);
    put({0x48, 0x81, 0xec});  // sub rsp, ...
    put_word(step);
    put_access(mov_from_memory, rax, {});
    left -= step;
  }
}

void Writer::leave() { put({0xc9, 0xc3}); }

void Writer::pass_address(unsigned argument, Address address) {
  put_access(lea, argument_registers[argument], address);
}

void Writer::load_argument(unsigned argument, Address from) {
  put_access(mov_from_memory, argument_registers[argument], from);
}

void Writer::store_argument(unsigned argument, Address to) {
  put_access(mov_to_memory, argument_registers[argument], to);
}

void Writer::store_address(Address address, Address to) {
  put_access(lea, rax, address);
  put_access(mov_to_memory, rax, to);
}

void Writer::call(Label function) {
  put({0xe8});
  put_reference(function);
}

void Writer::jump(Label target) {
  put({0xe9});
  put_reference(target);
}

void Writer::jump_if(Address flag, bool is_set, Label target) {
  put_access(lea, rax, flag);
  put({0xf6, 0x00, 0x01});                                  // test byte [rax], 1
  put({0x0f, static_cast<uint8_t>(is_set ? 0x85 : 0x84)});  // jnz or jz
  put_reference(target);
}

void Writer::trap() { put({0x0f, 0x0b}); }

Blob Writer::finish() && {
  using namespace llvm::support::endian;
  for (auto [position, label] : references_)
    write32le(&bytes_[position],
              positions_[label] + read32le(&bytes_[position]) - (position + sizeof(uint32_t)));
  return std::move(bytes_);
}

}  // namespace tercel::cpu
