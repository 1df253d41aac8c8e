#include "devices/cuda/relay.h"

#include <bit>
#include <cmath>
#include <shared_mutex>

#include "core/base/notifier.h"
#include "core/base/thread.h"
#include "devices/cuda/pinned.h"

namespace tercel::cuda {
namespace {

using namespace std::chrono_literals;
using relay::Operation;

// Requests come in bursts, so the thread spins after one. It sleeps for good only when launches have stopped,
// since waking it would slow each of them.
constexpr std::chrono::microseconds relay_spin_time = 2ms, poll_interval = 200us, relay_watch_time = 100ms;

struct PinnedMemory {
  // The mutex is held.
  bool holds(uint64_t address, size_t size) const {
    auto after = ends.upper_bound(address);
    return after != ends.begin() && address + size <= std::prev(after)->second;
  }

  std::shared_mutex mutex;
  std::map<uint64_t, uint64_t> ends;  // by start
  std::atomic<uint64_t> version = 0;
};

PinnedMemory& pinned() { return immortal<PinnedMemory>(); }

template <class Real, class Bits>
Bits updated_real(Operation operation, Bits old, Bits operand) {
  const auto a = std::bit_cast<Real>(old), b = std::bit_cast<Real>(operand);
  if (operation == Operation::real_add) return std::bit_cast<Bits>(a + b);
  return std::bit_cast<Bits>(operation == Operation::real_min ? std::fmin(a, b) : std::fmax(a, b));
}

template <class Bits>
Bits updated(const relay::Slot& request, Bits old) {
  using Signed = std::make_signed_t<Bits>;
  const auto operand = static_cast<Bits>(request.operand);
  switch (const Operation operation{request.operation}) {
  case Operation::compare_and_swap: return old == static_cast<Bits>(request.expected) ? operand : old;
  case Operation::exchange: return operand;
  case Operation::add: return old + operand;
  case Operation::subtract: return old - operand;
  case Operation::bitwise_and: return old & operand;
  case Operation::bitwise_or: return old | operand;
  case Operation::bitwise_xor: return old ^ operand;
  case Operation::signed_min: return std::min<Signed>(old, operand);
  case Operation::signed_max: return std::max<Signed>(old, operand);
  case Operation::unsigned_min: return std::min(old, operand);
  case Operation::unsigned_max: return std::max(old, operand);
  case Operation::increment: return old >= operand ? 0 : old + 1;
  case Operation::decrement: return old == 0 || old > operand ? operand : old - 1;
  default:
    if constexpr (sizeof(Bits) == sizeof(float)) return updated_real<float>(operation, old, operand);
    if constexpr (sizeof(Bits) == sizeof(double)) return updated_real<double>(operation, old, operand);
    return old;
  }
}

// Returns the old value.
template <class Bits>
uint64_t update(const relay::Slot& request) {
  const std::atomic_ref word(*reinterpret_cast<Bits*>(request.address));
  Bits old = word.load();
  while (!word.compare_exchange_weak(old, updated(request, old))) {
  }
  return old;
}

void answer(relay::Slot& slot) {
  const std::shared_lock lock(pinned().mutex);
  slot.is_done = pinned().holds(slot.address, slot.bytes) && slot.address % slot.bytes == 0;
  if (!slot.is_done) return;
  switch (slot.bytes) {
  case 1: slot.old = update<uint8_t>(slot); break;
  case 2: slot.old = update<uint16_t>(slot); break;
  case 4: slot.old = update<uint32_t>(slot); break;
  default: slot.old = update<uint64_t>(slot);
  }
}

}  // namespace

void note_pinned(const std::byte* base, size_t size) {
  const std::lock_guard lock(pinned().mutex);
  pinned().ends[reinterpret_cast<uint64_t>(base)] = reinterpret_cast<uint64_t>(base + size);
  ++pinned().version;
}

void forget_pinned(const std::byte* base) {
  const std::lock_guard lock(pinned().mutex);
  pinned().ends.erase(reinterpret_cast<uint64_t>(base));
  ++pinned().version;
}

// A kernel that only polls gets a whole desk too: later, the driver's calls might wait for that kernel.
Result<relay::Desk*> Relay::prepare_desk() {
  const std::lock_guard lock(mutex_);
  if (!is_open_) TRY(open());
  if (frames_version_ != pinned().version) TRY(update_frames());
  return desk_;
}

Status Relay::begin_launch() {
  const std::lock_guard lock(mutex_);
  if (!has_thread_) TRY(start_thread("tercel-relay", [this] { serve(); }));
  has_thread_ = true;
  ++launches_;
  launched_.notify_one();
  return {};
}

Status Relay::abandon() { return driver().write_64(stream_->handle, &desk_->is_abandoned, 1, 0); }

// After a failure it goes on from where it stopped.
Status Relay::open() {
  if (!stream_) stream_ = TRY(gpu_.take_stream());
  if (!slots_)
    slots_ =
        new (TRY(allocate_pinned(relay::slot_count * sizeof(relay::Slot)))) relay::Slot[relay::slot_count]{};
  if (!desk_) TRY(driver().allocate(reinterpret_cast<std::byte**>(&desk_), sizeof *desk_));
  TRY(driver().fill_8(desk_, sizeof *desk_, 0, sizeof *desk_, 1, stream_->handle));
  TRY(driver().write_64(stream_->handle, static_cast<void*>(&desk_->slots),
                        reinterpret_cast<uint64_t>(slots_), 0));
  TRY(driver().synchronize_stream(stream_->handle));
  is_open_ = true;
  return {};
}

Status Relay::update_frames() {
  std::map<uint64_t, uint32_t> words;
  std::shared_lock lock(pinned().mutex);
  const uint64_t version = pinned().version;
  for (auto [first, end] : pinned().ends)
    for (uint64_t frame = first >> relay::frame_bits; frame <= (end - 1) >> relay::frame_bits; ++frame)
      words[frame % relay::frame_count / 32] |= 1U << frame % 32;
  lock.unlock();

  for (auto [index, bits] : frame_words_) words.try_emplace(index, 0);
  for (auto [index, bits] : words)
    if (frame_words_[index] != bits)
      TRY(driver().write_32(stream_->handle, &desk_->pinned_frames[index], bits, 0));
  if (words != frame_words_) TRY(driver().synchronize_stream(stream_->handle));
  std::erase_if(words, [](const auto& word) { return word.second == 0; });
  frame_words_ = std::move(words);
  frames_version_ = version;
  return {};
}

// It never calls the driver, which may be waiting for the very kernel that asks.
void Relay::serve() {
  Deadline asked = Clock::now(), launched = asked;
  for (uint64_t ticket = 0;;) {
    relay::Slot& slot = slots_[ticket % relay::slot_count];
    const uint64_t use = ticket / relay::slot_count + 1;
    if (std::atomic_ref(slot.asked).load(std::memory_order_acquire) == use) {
      answer(slot);
      std::atomic_ref(slot.answered).store(use, std::memory_order_release);
      ++ticket;
      asked = Clock::now();
      continue;
    }
    const Deadline now = Clock::now();
    if (launches_) launched = now;
    if (now - launched > relay_watch_time) {
      std::unique_lock lock(mutex_);
      launched_.wait(lock, [&] { return launches_ > 0; });
    } else if (now - asked > relay_spin_time) {
      std::this_thread::sleep_for(poll_interval);
    }
  }
}

}  // namespace tercel::cuda
