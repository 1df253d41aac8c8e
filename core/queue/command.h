// Commands are plain data. Each holds references to all that it names, so it may outlive its caller's
// handles.
#pragma once

#include <functional>
#include <variant>

#include "core/memory/memory.h"
#include "core/queue/event.h"
#include "core/queue/packet.h"

namespace tercel {

class DeviceCode;
class HostcallBuffer;
class Kernel;
class PrintfBuffer;
class Promotion;

// Made by make_dispatch().
struct Dispatch {
  Ref<Kernel> kernel;
  Ref<DeviceCode> code;
  Ref<Promotion>
      promotion;  // if the code is quick: the device tells it the time taken, and may get better code
  DispatchPacket packet;
  Blob kernarg;                     // stands in for packet.kernarg unless it is empty
  Ref<PrintfBuffer> printf_buffer;  // if set, the device prints it when the kernel has ended
  HostcallBuffer* hostcall_buffer = nullptr;
  bool cooperative = false;           // all groups must be resident at once; set by cooperate()
  std::vector<Ref<Allocation>> held;  // memory that the packet or the hidden arguments point to
  // Hears of the kernel's fault or trap before anything that waits for it does, and may end the process.
  void (*on_kernel_failure)(const Error&) = nullptr;

  // The device calls this once the kernel has ended: it closes the host calls, and prints the output. It
  // gives the outcome, which is a failure too if a host call could not be served.
  Status finish(Status outcome) const;
};

// Up to three dimensions of bytes: `slices` times `rows` runs of `width` bytes.
struct Extent {
  size_t width = 0, rows = 1, slices = 1;
};

struct Pitch {
  size_t row = 0, slice = 0;  // in bytes; unused where the extent is 1
};

// The distance from the first byte of a pitched region to just past its last. Fails if it overflows.
Result<size_t> span_of(Extent extent, Pitch pitch);

// Each range covers span_of() its side. The two sides of a one-row copy may overlap.
struct Copy {
  Range dst, src;
  Extent extent;
  Pitch dst_pitch{}, src_pitch{};

  static Copy linear(Range dst, Range src) {
    size_t size = dst.size;
    return {std::move(dst), std::move(src), {.width = size}};
  }
};

// Repeats `pattern` along each row. Its size is a power of two up to 128 that divides the width.
struct Fill {
  Range dst;
  Blob pattern;
  Extent extent;
  Pitch pitch{};

  static Fill linear(Range dst, Bytes pattern) {
    size_t size = dst.size;
    return {std::move(dst), to_blob(pattern), {.width = size}};
  }
};

// Holds the queue until the event has finished.
struct Wait {
  Ref<Event> event;
  bool inherit_failure = false;  // if the event failed, fail too, with Errc::dependency_failed

  // Does the waiting on this thread.
  Status await() const;
};

// Holds the queue until `word & mask` compares so with `value`. The word has 4 or 8 aligned bytes in an
// allocation, and the host, a kernel or another process may change it.
struct WaitValue {
  enum class Test { at_least, equal, any_bit_set, any_bit_clear };

  Range word;
  Test test;
  uint64_t value, mask = UINT64_MAX;

  bool passes(uint64_t seen) const;
};

// Stores such a word in one piece, after all earlier commands' writes.
struct WriteValue {
  Range word;
  uint64_t value;
};

// Runs on a host thread with no lock held. Later commands wait for it.
struct HostCall {
  std::function<Status()> function;
};

using Command = std::variant<Dispatch, Copy, Fill, Wait, WaitValue, WriteValue, HostCall>;

inline bool is_wait(const Command& command) { return std::holds_alternative<Wait>(command); }

// Commands that run in order until one fails. It may be empty, to mark a point in the queue.
using Batch = std::vector<Command>;

template <class... Commands>
Batch batch_of(Commands&&... commands) {
  Batch batch;
  batch.reserve(sizeof...(commands));
  (batch.emplace_back(std::forward<Commands>(commands)), ...);
  return batch;
}

}  // namespace tercel
