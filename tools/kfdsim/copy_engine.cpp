// An SDMA queue: a ring of packets that copy, fill, wait and signal. Its pointers count bytes.

#include <cstring>

#include "tools/kfdsim/engine.h"

namespace tercel::kfdsim {
namespace {

enum Operation : uint8_t {
  nothing = 0,
  copy = 1,
  fence = 5,
  trap = 6,
  poll_word = 8,
  atomic = 10,
  fill = 11,
  timestamp = 13,
  cache_control = 17,
};

constexpr uint32_t linear_copy = 0, box_copy = 4, add_64_bits = 47;

struct CopyPacket {
  uint32_t bits(size_t word, unsigned offset, unsigned width) const {
    return words[word] >> offset & ((uint64_t{1} << width) - 1);
  }
  uint64_t wide(size_t word) const { return words[word] | uint64_t{words[word + 1]} << 32; }
  uint32_t operation() const { return bits(0, 0, 8); }
  uint32_t variant() const { return bits(0, 8, 8); }

  Result<uint32_t> length() const {
    switch (operation()) {
    case nothing: return 1 + bits(0, 16, 14);
    case copy:
      if (variant() != linear_copy && variant() != box_copy) break;
      return variant() == linear_copy ? 7 : 13;
    case fence: return 4;
    case trap: return 2;
    case poll_word: return 6;
    case atomic: return 8;
    case timestamp: return 3;
    case fill:
    case cache_control: return 5;
    default: break;
    }
    return refuse(bad_packet, "the SDMA packet {:#010x} is not simulated", words[0]);
  }

  std::array<uint32_t, 13> words{};
};

class CopyEngine final : public Engine {
 public:
  using Engine::Engine;

 private:
  Status run() override {
    for (uint64_t done = 0;;) {
      std::optional<uint64_t> rung = TRY(await_doorbell());
      if (!rung) continue;
      const auto end = TRY(memory().load<uint64_t>(arguments().write_pointer_address, "the write pointer"));
      if (*rung > end || *rung % sizeof(uint32_t))
        return refuse(bad_packet, "the doorbell is {}, and must be the write pointer, which is {} bytes",
                      *rung, end);
      while (done < *rung) {
        done = TRY(run_packet(done));
        TRY(memory().store(arguments().read_pointer_address, done, "the read pointer"));
      }
      setup_.on_progress();
    }
  }

  // Returns the place of the next.
  Result<uint64_t> run_packet(uint64_t place) {
    if (is_halted()) return halted();
    auto word = [&](size_t index) {
      uint64_t offset = (place + index * sizeof(uint32_t)) % arguments().ring_size;
      return memory().load<uint32_t>(arguments().ring_base_address + offset, "the ring", Use::execute);
    };
    CopyPacket packet{{TRY(word(0))}};
    const uint32_t length = TRY(packet.length());
    for (size_t i = 1; i < std::min<size_t>(length, packet.words.size()); ++i) packet.words[i] = TRY(word(i));
    if (packet.operation() != nothing) {
      gpu().notice_flush_request();
      TRY(execute(packet));
    }
    return place + length * sizeof(uint32_t);
  }

  Status execute(const CopyPacket& packet) {
    switch (packet.operation()) {
    case copy:
      return past_caches([&] { return packet.variant() == box_copy ? copy_box(packet) : copy_line(packet); });
    case fill: return past_caches([&] { return fill_line(packet); });
    case fence: return memory().store(packet.wide(1), packet.words[3], "an SDMA fence");
    case timestamp: return memory().store(packet.wide(1), gpu_ticks(), "an SDMA timestamp");
    case poll_word: return await_word(packet);
    case atomic: return add(packet);
    case trap: gpu().events.interrupt(); return {};
    default: return {};
    }
  }

  Status past_caches(auto transfer) {
    gpu().acquire();
    TRY(transfer());
    gpu().release();
    return {};
  }

  Status move(uint64_t to, uint64_t from, uint64_t size) {
    for (Blob part; size; from += part.size(), to += part.size(), size -= part.size()) {
      part.resize(std::min<uint64_t>(size, 64 << 10));
      TRY(memory().read(from, part, "the source of an SDMA copy"));
      TRY(memory().write(to, part, "the destination of an SDMA copy"));
    }
    return {};
  }

  Status copy_line(const CopyPacket& packet) {
    return move(packet.wide(5), packet.wide(3), uint64_t{packet.bits(1, 0, 30)} + 1);
  }

  // Offsets, pitches and sizes count elements, and gfx12 has more bits for most.
  Status copy_box(const CopyPacket& packet) {
    const bool wide = gpu().node.generation() >= 12;
    const unsigned side = wide ? 16 : 14, depth = wide ? 14 : 11, pitch = wide ? 16 : 19,
                   element = packet.bits(0, 29, 3);
    auto address = [&](size_t at, uint64_t y, uint64_t z) {
      uint64_t row = packet.bits(at + 3, 32 - pitch, pitch) + 1,
               slice = packet.bits(at + 4, 0, wide ? 32 : 28) + 1ULL;
      return packet.wide(at) + ((packet.bits(at + 2, 0, side) + (packet.bits(at + 2, 16, side) + y) * row +
                                 (packet.bits(at + 3, 0, depth) + z) * slice)
                                << element);
    };
    for (uint32_t z = 0; z <= packet.bits(12, 0, depth); ++z)
      for (uint32_t y = 0; y <= packet.bits(11, 16, side); ++y)
        TRY(move(address(6, y, z), address(1, y, z), (packet.bits(11, 0, side) + 1) << element));
    return {};
  }

  // The count is of bytes, less one element.
  Status fill_line(const CopyPacket& packet) {
    const size_t element = size_t{1} << packet.bits(0, 30, 2),
                 size = (packet.bits(4, 0, 30) & -element) + element;
    const Bytes pattern = std::as_bytes(std::span(packet.words).subspan(3, 1));
    return memory().visit(packet.wide(1), size, Use::write, "an SDMA fill",
                          [&, at = size_t{0}](auto run) mutable {
                            for (std::byte& byte : run)
                              byte = pattern[at++ % std::min(element, pattern.size())];
                          });
  }

  // The form that names a register flushes the host's writes.
  Status await_word(const CopyPacket& packet) {
    if (!packet.bits(0, 31, 1)) {
      gpu().flush_host_writes();
      return {};
    }
    return poll([&]() -> Result<bool> {
      const uint32_t seen = TRY(memory().load<uint32_t>(packet.wide(1), "an SDMA poll")) & packet.words[4];
      const uint32_t wanted = packet.words[3];
      return std::array{
          true, seen<wanted, seen <= wanted, seen == wanted, seen != wanted, seen >= wanted, seen> wanted,
          true}[packet.bits(0, 28, 3)];
    });
  }

  Status add(const CopyPacket& packet) {
    if (packet.bits(0, 25, 7) != add_64_bits)
      return refuse(bad_packet, "SDMA's atomic operation {} is not simulated", packet.bits(0, 25, 7));
    if (Ref<Buffer> buffer = memory().containing(packet.wide(1));
        buffer && !(buffer->flags & vram) && !gpu().machine.has_atomics)
      return refuse(bad_packet, "the bus has no atomics, so SDMA cannot add to host memory at {:#x}",
                    packet.wide(1));
    return memory().add(packet.wide(1), packet.wide(3), "an SDMA atomic");
  }
};

}  // namespace

Ref<Engine> make_copy_engine(QueueSetup setup) { return std::make_shared<CopyEngine>(std::move(setup)); }

}  // namespace tercel::kfdsim
