// One card, as the process has it. All devices that stand for the card share it.
#pragma once

#include "core/device.h"
#include "devices/rocm/heap.h"
#include "devices/rocm/interrupts.h"

namespace tercel::rocm {

// A device of this kind. It connects to the driver when it first needs to.
class CardDevice : public Device {
 public:
  // Null for a device of another kind.
  static const Card* card_of(const Device& device) {
    const auto* own = dynamic_cast<const CardDevice*>(&device);
    return own ? &own->card : nullptr;
  }

  explicit CardDevice(const Card& card) : card(card) {}

  const Card& card;
};

// For what the packet processor reads and writes in the host's memory.
inline constexpr uint32_t control_flags = coherent | uncached | executable;

// Thread-safe, and lives as long as the process.
class Gpu : Pinned {
 public:
  static Result<Gpu*> get(const Card& card);

  Heap& heap_for(MemoryKind kind) { return is_on_device(kind) ? own_ : host_; }

  // If memory is short, these give back what the heaps do not use, and then say what the user can do.
  Result<Heap::Block> allocate(MemoryKind kind, size_t size);
  Result<Buffer::Owned> allocate_buffer(uint32_t flags, size_t size, Buffer::Links users);
  uint64_t free_vram();

  // The address of a part of the device's own machine code, as code/layout.h names them.
  uint64_t code(uint64_t part) const { return code_->address() + part; }

  // Maps a new queue's doorbell, and tells the trap handler where that queue's waves report.
  Result<uint64_t*> enlist(uint64_t doorbell_offset, SignalRecord& inactive);

  // As now_ns() would have given it.
  Result<uint64_t> time_of(uint64_t ticks);

  Kfd& kfd;
  Interrupts& interrupts;
  const Card& card;
  const Link& link;
  // Signals have a heap to themselves, since firmware may read one's mailbox after it has changed its value.
  Heap arguments{kfd, link, gtt | control_flags}, signals{kfd, link, gtt | control_flags};

 private:
  Gpu(Kfd& kfd, Interrupts& interrupts, const Card& card)
      : kfd(kfd), interrupts(interrupts), card(card), link(kfd.link_to(card)) {}
  Status load_own_code();
  auto with_room(bool in_vram, size_t size, auto attempt) -> decltype(attempt());

  Heap own_{kfd, link, vram | executable}, host_{kfd, link, gtt | coherent | executable};
  Buffer::Owned code_, trap_table_;

  std::mutex mutex_;
  uint64_t* doorbells_ = nullptr;
  uint64_t reference_ticks_ = 0, reference_ns_ = 0;
};

}  // namespace tercel::rocm
