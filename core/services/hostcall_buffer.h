// The packets through which machine code asks the host for services such as printf, and their listener.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/device.h"

namespace tercel {

struct Dispatch;

// The hidden_hostcall_buffer argument, laid out as the device libraries expect. A wave takes a packet from a
// stack of free ones, fills it, pushes it on a stack of ready ones, rings a doorbell and polls for the reply.
// Thread-safe, and lives as long as the process.
class HostcallBuffer : Pinned {
 public:
  // The device's one buffer. The first call makes it and starts its listener.
  static Result<HostcallBuffer*> get(Device& device);

  void* address() const { return &stacks_; }

  // A device brackets each dispatch that has the buffer with these. The waves of one that failed may have
  // stopped with packets in hand, which are taken back once nothing is running.
  void begin_dispatch(const Dispatch* dispatch);
  // A packet does not say whose it is, so a request that fails does so for every dispatch that is running.
  Status end_dispatch(const Dispatch* dispatch, bool failed);

 private:
  struct Header;
  struct Stacks;

  HostcallBuffer(Device& device, Stacks& stacks) : device_(device), stacks_(stacks) {}

  void free_all_packets();
  void serve_ready_packets();
  [[noreturn]] void listen();

  Device& device_;
  Stacks& stacks_;
  std::mutex mutex_;  // also held while packets are served
  std::map<const Dispatch*, Status> running_;
  std::atomic<bool> is_busy_ = false;  // whether any is running
  std::atomic<uint64_t> last_served_ = 0;
  bool packets_lost_ = false;
};

}  // namespace tercel
