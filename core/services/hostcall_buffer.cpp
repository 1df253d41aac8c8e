#include "core/services/hostcall_buffer.h"

#include <bit>

#include "core/base/thread.h"
#include "core/gfx_hardware.h"
#include "core/queue/signal.h"
#include "core/services/host_service.h"
#include "core/services/kernel_heap.h"

namespace tercel {
namespace {

using Request = std::array<uint64_t, 8>;
using Payload = std::array<Request, 64>;  // by lane

// Device code does not check for an empty stack, so there is a packet for every wave that can be resident:
// those of two groups on each compute unit, and on the host's processor of this many more. There 512 groups
// may wait without a thread, and each busy queue runs one itself.
constexpr size_t extra_host_groups = 512 + 256;

constexpr std::chrono::microseconds poll_interval{500};

size_t count_packets(const DeviceInfo& device) {
  return std::bit_ceil(
      (2 * size_t{device.compute_units} + (device.is_host_processor ? extra_host_groups : 0)) *
      divide_up(device.max_group_size, 32));
}

// The protocol cannot carry an error, so a lane whose request fails gets zeros.
Status serve(Device& device, uint32_t service, uint64_t lanes, Payload& payload) {
  Status outcome;
  for (; lanes; lanes &= lanes - 1) {
    Request& request = payload[std::countr_zero(lanes)];
    if (Status served = serve_host_call(device, service, request); !served) {
      request = {};
      outcome = std::move(served);
    }
  }
  return outcome;
}

}  // namespace

// A link is a packet's index, with a tag in the bits above it that changes at each use. 0 ends a stack.
struct HostcallBuffer::Header {
  uint64_t next;
  uint64_t lanes;
  uint32_t service;
  std::atomic<uint32_t> awaits_reply;
};

struct HostcallBuffer::Stacks {
  Header* headers;
  Payload* payloads;
  uint64_t doorbell_handle;
  std::atomic<uint64_t> free, ready;
  uint64_t index_mask;

  // Device code finds these through the handle.
  Signal doorbell{0};
  uint64_t mailbox = 0;
};

Result<HostcallBuffer*> HostcallBuffer::get(Device& device) {
  struct Shared {
    std::mutex mutex;
    std::map<const Device*, std::pair<HostcallBuffer*, bool>> by_device;
  };
  auto& shared = immortal<Shared>();
  std::lock_guard lock(shared.mutex);
  auto& [buffer, has_listener] = shared.by_device[&device];
  if (!buffer) {
    if (!device.info().is_host_processor) TRY(reserve_kernel_heap(device));
    // Only the payloads near the top of the stack are ever touched.
    size_t count = count_packets(device.info());
    std::byte* memory =
        TRY(device.allocate(MemoryKind::host, sizeof(Stacks) + count * (sizeof(Header) + sizeof(Payload))));
    auto* stacks = new (memory) Stacks{.index_mask = count - 1};
    stacks->headers = new (stacks + 1) Header[count]{};
    stacks->payloads = reinterpret_cast<Payload*>(stacks->headers + count);
    stacks->doorbell_handle = stacks->doorbell.handle();
    stacks->doorbell.set_mailbox(&stacks->mailbox);
    if (GfxHardware* hardware = GfxHardware::of(device)) TRY(hardware->attach_interrupt(stacks->doorbell));
    buffer = new HostcallBuffer(device, *stacks);
    buffer->free_all_packets();
  }
  if (!has_listener) TRY(start_thread("tercel-hostcall", [self = buffer] { self->listen(); }));
  has_listener = true;
  return buffer;
}

void HostcallBuffer::begin_dispatch(const Dispatch* dispatch) {
  std::lock_guard lock(mutex_);
  running_.try_emplace(dispatch);
  if (!is_busy_.exchange(true) && !device_.info().is_host_processor) Signal::any_changed().notify();
}

Status HostcallBuffer::end_dispatch(const Dispatch* dispatch, bool failed) {
  std::lock_guard lock(mutex_);
  Status served = std::move(running_.extract(dispatch).mapped());
  is_busy_ = !running_.empty();
  packets_lost_ |= failed;
  if (!is_busy_ && std::exchange(packets_lost_, false)) free_all_packets();
  return served;
}

void HostcallBuffer::free_all_packets() {
  const uint64_t count = stacks_.index_mask + 1, tag = count;
  for (uint64_t i = 0; i < count; ++i) stacks_.headers[i].next = i + 1 < count ? tag + i + 1 : 0;
  stacks_.ready = last_served_ = 0;
  stacks_.free = tag;
}

// A device's atomics may not hold against the host's, so the host never changes the stack. What is new in it
// ends at the top that it saw last.
void HostcallBuffer::serve_ready_packets() {
  std::lock_guard lock(mutex_);
  const uint64_t top = stacks_.ready;
  for (uint64_t link = top, end = last_served_.exchange(top); link != end;) {
    uint64_t index = link & stacks_.index_mask;
    Header& header = stacks_.headers[index];
    link = header.next;
    if (const Status served = serve(device_, header.service, header.lanes, stacks_.payloads[index]); !served)
      for (auto& [dispatch, outcome] : running_)
        if (outcome) outcome = served;
    header.awaits_reply.store(0, std::memory_order_release);
  }
}

void HostcallBuffer::listen() {
  auto has_news = [&] { return stacks_.ready != last_served_; };
  const bool interrupts = device_.info().is_host_processor || GfxHardware::of(device_);
  auto must_poll = [&] { return is_busy_ && !interrupts; };
  for (;;) {
    Signal::any_changed().wait([&] { return has_news() || must_poll(); });
    if (Signal::any_changed().wait(has_news, Clock::now() + poll_interval)) serve_ready_packets();
  }
}

}  // namespace tercel
