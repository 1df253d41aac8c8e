// The records in memory that an AMD GPU's packet processor reads and writes.
#pragma once

#include "core/queue/packet.h"

namespace tercel::rocm {

// AMD's amd_queue_t. Later firmware reads past its end, so it starts a page of zeros.
struct QueueRecord {
  enum Property : uint32_t { wide_pointers = 2, profiling = 8, scratch_once = 16 };

  struct Scratch {
    uint32_t ring_size;  // the number of waves in 12 bits, then the granules of each
    std::array<uint32_t, 4> descriptor;
    std::array<uint32_t, 2> base, bytes;
    uint32_t wave64_lane_bytes;
  };

  uint32_t type, features;
  uint64_t ring, doorbell;
  uint32_t slots, reserved0;
  uint64_t id;
  std::array<uint32_t, 4> reserved1;
  uint64_t write_index;
  uint32_t group_aperture, private_aperture;  // their upper halves
  uint32_t last_compute_unit, last_wave;
  std::array<uint32_t, 12> reserved2;
  uint64_t read_index;
  uint32_t read_index_offset;  // by which firmware finds the record
  Scratch scratch;
  uint32_t properties;
  uint64_t reserved3;
  uint64_t inactive_signal;
};
static_assert(offsetof(QueueRecord, write_index) == 56 && offsetof(QueueRecord, read_index) == 128 &&
              offsetof(QueueRecord, properties) == 180 && offsetof(QueueRecord, inactive_signal) == 192);

// AMD's amd_signal_t. Its address is its handle.
struct alignas(64) SignalRecord {
  int64_t kind = 1, value = 0;
  uint64_t mailbox = 0;
  uint32_t event = 0, reserved = 0;
  uint64_t start_ticks = 0, end_ticks = 0;
};

// Why a queue has stopped, in the KFD's numbers.
enum Exception {
  wave_abort = 1,
  wave_trap = 2,
  illegal_instruction = 4,
  aperture_violation = 6,
  bad_dimensions = 16,
  bad_group_memory = 17,
  bad_code = 18,
  bad_packet = 20,
  bad_group_size = 21,
  bad_registers = 22,
  bad_vendor_packet = 23,
};

// What the driver leaves in a queue's error word, once the runtime has been enabled.
constexpr uint64_t bit_of(Exception exception) { return uint64_t{1} << (exception - 1); }

// What firmware or a trap handler leaves in its inactive signal.
inline constexpr int64_t needs_scratch64 = 1, needs_scratch32 = 0x400, scratch_is_free = 512;
constexpr int64_t signal_code(Exception exception) {
  switch (exception) {
  case wave_abort:
  case wave_trap: return 0x80000000;
  case illegal_instruction: return 0x40000000;
  case aperture_violation: return 0x20000000;
  case bad_dimensions: return 2;
  case bad_group_memory: return 4;
  case bad_code: return 8;
  case bad_group_size: return 64;
  case bad_registers: return 128;
  case bad_vendor_packet: return 256;
  default: return 32;
  }
}

// A packet's first 16 bits.
struct PacketHeader {
  enum Type : uint16_t { vendor = 0, invalid = 1, dispatch = 2, barrier_and = 3, barrier_or = 5 };
  enum Scope : uint16_t { none, agent, system };

  uint16_t type : 8, barrier : 1, acquire : 2, release : 2, reserved : 3;
};

// The vendor-specific packet that runs a buffer of PM4 commands.
struct CommandPacket {
  static constexpr uint16_t own_format = 1;
  static constexpr uint32_t jump = 0xc0023f00, valid = 1 << 23, words_after_jump = 10;

  PacketHeader header;
  uint16_t format = own_format;
  uint32_t command = jump, address_low, address_high, size;  // in words, with `valid`
  uint32_t remaining = words_after_jump;
  std::array<uint32_t, 8> reserved;
  uint64_t completion_signal;
};
static_assert(sizeof(CommandPacket) == sizeof(DispatchPacket));

// How a generation describes scratch, the memory behind its waves' private segments.
struct ScratchFormat {
  static constexpr unsigned wave_count_bits = 12;

  static constexpr ScratchFormat of(unsigned generation) {
    if (generation < 11) return {1024, 13, 1U << 31, generation == 9 ? 0x00ea4facU : 0x21814facU, false};
    return {256, generation == 11 ? 15U : 18U, 1U << 30, 0x20814fac, true};
  }

  // How many times over the waves that the record counts are there.
  constexpr uint32_t shares(uint32_t engines, uint32_t chiplets) const {
    return counts_per_engine ? engines : chiplets;
  }

  uint32_t granule, size_bits;
  uint32_t swizzle;        // in the descriptor's second word
  uint32_t last_word;      // of the descriptor
  bool counts_per_engine;  // otherwise the waves are counted for each chiplet
};

}  // namespace tercel::rocm
