// A GPU's atomic update of pinned memory is a read and then a write, and the host may come between them. So a
// thread asks the host to make the update, through a ring of slots.
#pragma once

#include <array>
#include <cstdint>

namespace tercel::cuda::relay {

enum class Operation : uint32_t {
  compare_and_swap,
  exchange,
  add,
  subtract,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  signed_min,
  signed_max,
  unsigned_min,
  unsigned_max,
  increment,  // these two wrap at the operand
  decrement,
  real_add,
  real_min,
  real_max,
};

// In pinned memory. `asked` and `answered` count the slot's uses, and each is written last.
struct alignas(64) Slot {
  uint64_t address, operand, expected;
  uint32_t operation, bytes;
  uint64_t asked;
  uint64_t old;
  uint32_t is_done;  // otherwise the memory is not pinned after all, and the thread makes the update itself
  uint64_t answered;
};

inline constexpr uint32_t slot_count = 256;

// The driver gives a GPU's own memory whole frames of the address space.
inline constexpr uint32_t frame_bits = 21, address_bits = 47;
inline constexpr uint64_t frame_count = uint64_t{1} << (address_bits - frame_bits);

// In the GPU's memory. A thread takes a ticket, which names a slot, and waits until it is that ticket's turn.
struct Desk {
  Slot* slots;
  uint64_t tickets;
  uint64_t is_abandoned;  // a kernel that polls then ends the context
  std::array<uint64_t, slot_count> uses;
  std::array<uint32_t, frame_count / 32> pinned_frames;  // a bit for each frame with pinned memory
};

}  // namespace tercel::cuda::relay
