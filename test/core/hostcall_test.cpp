// The host's half of the host-call protocol. Threads play the waves, at the offsets that ockl.bc uses.
#include <set>

#include "core/queue/command.h"
#include "core/queue/signal.h"
#include "core/services/hostcall_buffer.h"
#include "test/catch.h"

namespace tercel {
namespace {

constexpr uint32_t printf_service = 2, sanitizer_service = 4;

HostcallBuffer& buffer() { return *HostcallBuffer::get(*devices().value().front()).value(); }

template <class T = uint64_t>
std::atomic_ref<T> at(uint64_t address) {
  return std::atomic_ref(*reinterpret_cast<T*>(address));
}

// Holds a packet.
class Wave {
 public:
  Wave() {
    for (link_ = at(base_ + 24); !at(base_ + 24).compare_exchange_weak(link_, at(header()));) {
    }
  }

  uint64_t index() const { return link_ & at(base_ + 40); }
  std::atomic_ref<uint64_t> word(int lane) const { return at(at(base_ + 8) + index() * 4096 + lane * 64); }

  void call(uint32_t service, uint64_t lanes) {
    at(header() + 8) = lanes;
    at<uint32_t>(header() + 16) = service;
    at<uint32_t>(header() + 20) = 1;
    push(base_ + 32);
    uint64_t doorbell = at(base_ + 16);
    ++at(doorbell + 8);
    if (at(doorbell + 16)) Signal::any_changed().notify();
    while (at<uint32_t>(header() + 20) & 1) std::this_thread::yield();
  }

  void give_back() {
    link_ += at(base_ + 40) + 1;
    push(base_ + 24);
  }

 private:
  uint64_t header() const { return at(base_) + index() * 24; }

  void push(uint64_t stack) {
    uint64_t top = at(stack);
    do at(header()) = top;
    while (!at(stack).compare_exchange_weak(top, link_));
  }

  uint64_t base_ = reinterpret_cast<uint64_t>(buffer().address());
  uint64_t link_ = 0;
};

TEST_CASE("each active lane of each wave gets its own reply") {
  constexpr uint64_t begin = 1, end = 2;
  constexpr int calls = 200;
  struct Seen {
    std::vector<uint64_t> replies;
    int idle_lanes_kept = 0;
  } seen[4];
  {
    std::vector<std::jthread> threads;
    for (Seen& mine : seen)
      threads.emplace_back([&mine] {
        for (int i = 0; i < calls; ++i) {
          Wave wave;
          for (int lane : {0, 1, 63}) wave.word(lane) = begin;
          wave.call(printf_service, uint64_t{1} << 63 | 2);
          mine.idle_lanes_kept += wave.word(0) == begin;
          const uint64_t first = wave.word(1), last = wave.word(63);
          wave.give_back();
          mine.replies.insert(mine.replies.end(), {first, last});

          Wave closing;
          closing.word(1) = first | end;
          closing.word(63) = last | end;
          closing.call(printf_service, uint64_t{1} << 63 | 2);
          closing.give_back();
        }
      });
  }
  std::set<uint64_t> messages;
  for (const Seen& one : seen) {
    CHECK(one.idle_lanes_kept == calls);
    messages.insert(one.replies.begin(), one.replies.end());
  }
  CHECK(messages.size() == std::size(seen) * calls * 2);
}

TEST_CASE("a request that cannot be served fails the dispatches that are running, and no later one") {
  const Dispatch asking, later;
  buffer().begin_dispatch(&asking);
  Wave wave;
  wave.word(5) = 99;
  wave.call(sanitizer_service, 1 << 5);
  CHECK(wave.word(5) == 0);
  wave.give_back();
  buffer().begin_dispatch(&later);
  CHECK(buffer().end_dispatch(&later, false));
  CHECK_FALSE(buffer().end_dispatch(&asking, false));
}

TEST_CASE("packets that failed dispatches held come back") {
  const size_t waves = at(reinterpret_cast<uint64_t>(buffer().address()) + 40) + 1;
  REQUIRE(waves >= 64);
  for (int round = 0; round < 20; ++round) {
    const Dispatch dispatch;
    buffer().begin_dispatch(&dispatch);
    std::set<uint64_t> held;
    for (size_t i = 0; i < waves; ++i) held.insert(Wave().index());
    CHECK(buffer().end_dispatch(&dispatch, true));
    REQUIRE(held.size() == waves);
  }
}

}  // namespace
}  // namespace tercel
