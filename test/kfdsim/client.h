// A small client of the KFD that does all things right, for the tests to spoil one at a time. It shares only
// the layouts of records with the rocm device.
#pragma once

#include <functional>
#include <string>

#include "core/queue/aql.h"
#include "devices/rocm/firmware.h"
#include "devices/rocm/node.h"

namespace client {

using namespace tercel;
using namespace tercel::rocm;

inline constexpr uint32_t control = gtt | writable | executable | coherent | uncached;

// Prints "done", or the name of errno.
void say(bool succeeded);

// Prints whether it comes true: "yes" or "no". One that is not `expected` to is given only a moment.
void say_if(bool expected, const std::function<bool()>& condition);

struct Block {
  template <class T>
  T& as() const {
    return *reinterpret_cast<T*>(address);
  }

  uint64_t address, handle, offset;
};

struct Gpu {
  // Opens the machine's first GPU.
  explicit Gpu(bool acquires = true);

  // Repeats an ioctl that is interrupted, and returns whether it succeeded.
  bool call(unsigned long request, auto&& arguments) const { return control_file(request, &arguments); }
  bool control_file(unsigned long request, void* arguments) const;

  kfd_ioctl_alloc_memory_of_gpu_args request(uint32_t flags, size_t size) const;
  bool map(const Block& block) const;
  bool unmap(const Block& block) const;
  bool free(const Block& block) const;

  // Mapped on the GPU, and on the host unless it is the host's already.
  Block allocate(uint32_t flags = control, size_t size = page_bytes) const;

  kfd_ioctl_create_event_args signal_event(uint64_t page_handle = 0) const;
  bool is_raised(uint32_t event, uint32_t milliseconds, kfd_event_data* data = nullptr) const;

  Node node;
  int kfd, render;
};

// Loads kernels.cl. The sizes of its save area are the driver's, which save_area_test.cpp checks.
class RawQueue {
 public:
  explicit RawQueue(const Gpu& gpu);

  // Returns whether the driver accepts `request`.
  bool create();

  // Its arguments are `out` and `in`.
  DispatchPacket packet(const std::string& kernel) const;
  std::span<std::byte> code_of(const std::string& kernel) const;

  // Puts a packet in the ring, with these fences and its barrier bit set, and rings no doorbell.
  void write(const DispatchPacket& packet, PacketHeader::Scope fences = PacketHeader::system);
  void ring() const;

  // Writes, rings and waits. Returns whether the packet completed before the queue or the GPU stopped.
  bool run(const DispatchPacket& packet, PacketHeader::Scope fences = PacketHeader::system);
  bool await() const;
  void forget_code();
  void give_scratch(uint32_t private_bytes) const;

  QueueRecord& record() const { return record_.as<QueueRecord>(); }
  AqlSlot& slot(uint64_t index) const { return (&ring_.as<AqlSlot>())[index % 64]; }

  struct Shared {
    SignalRecord done, inactive;
    int *out, *in;
    int output, input;
  };

  const Gpu& gpu;
  Shared& shared;
  kfd_ioctl_create_queue_args request;
  volatile uint64_t* doorbell = nullptr;

 private:
  uint64_t descriptor_of(const std::string& kernel) const;

  Block record_, ring_, image_;
  uint32_t fault_event_ = 0;
};

inline const char* kernels_path = nullptr;

}  // namespace client
