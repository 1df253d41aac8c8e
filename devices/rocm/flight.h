// Commands that the GPU runs with no help from the host, as packets.
#pragma once

#include "core/queue/aql.h"
#include "core/queue/command.h"
#include "devices/rocm/gpu.h"

namespace tercel::rocm {

// One thread prepares it, a ring carries it, and one thread lands it. Any may ask whether it has arrived.
class Flight final : public Tracker {
 public:
  static constexpr size_t max_commands = 256;

  // Whether the GPU can do this by itself, from now on.
  static bool can_fly(const Gpu& gpu, const Command& command);
  static bool is_cooperative(const Batch& batch);

  // It makes the GPU drop the code in its caches.
  static Result<Ref<Flight>> forget_code(Gpu& gpu);

  Flight(Gpu& gpu, Batch batch) : gpu_(gpu), batch_(std::move(batch)) {}

  Status prepare(bool is_timed);
  std::span<const AqlSlot> packets() const { return packets_; }

  bool has_arrived() const { return std::atomic_ref(signal(last_).value) == 0; }
  void await_leading_waits() const;

  // The queue's thread finishes the event.
  void await(const Event& /*event*/) override {}

  // Makes it arrive, once nothing of it can run any more.
  void abandon(const Error& cause);

  // Once it has arrived, or if it was never carried: prints its output and lets go of the batch.
  Status land();
  std::optional<Event::Times> times() const;

 private:
  static SignalRecord& signal(const Heap::Block& block) {
    return *reinterpret_cast<SignalRecord*>(block.get());
  }

  Result<Heap::Block> make_signal();
  Result<const std::byte*> keep(Bytes bytes);
  template <class Packet>
  void push(const Packet& packet, PacketHeader::Type type);
  Status launch(DispatchPacket packet, Bytes kernarg);
  Status add(const Dispatch& dispatch);
  Status add(const Wait& wait);
  Status add(const Copy& copy);
  Status add(const Fill& fill);

  Gpu& gpu_;
  Batch batch_;
  std::vector<AqlSlot> packets_;
  std::vector<Heap::Block> blocks_;
  std::vector<Ref<Flight>> awaited_;  // for their signals
  Heap::Block first_, last_;          // signals; the first only if its time is wanted
  std::optional<size_t> first_work_;  // the first packet that is no wait
  bool is_timed_ = false;
  Status outcome_;
  const uint64_t issued_ns_ = now_ns();
};

}  // namespace tercel::rocm
