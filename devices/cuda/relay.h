// The host's side of relay_abi.h.
#pragma once

#include <condition_variable>
#include <map>

#include "devices/cuda/gpu.h"
#include "devices/cuda/relay_abi.h"

namespace tercel::cuda {

// The writable memory that the program has pinned, for all GPUs. Thread-safe.
void note_pinned(const std::byte* base, size_t size);
void forget_pinned(const std::byte* base);

// One GPU's ring, and the thread that serves it. Thread-safe, and lives as long as the process.
class Relay : Pinned {
 public:
  explicit Relay(Gpu& gpu) : gpu_(gpu) {}

  // Within a scope, before a launch that may use the desk.
  Result<relay::Desk*> prepare_desk();

  // After that, if the launch may also ask for updates. If it succeeds, end_launches() must follow.
  Status begin_launch();
  void end_launches(size_t count) { launches_ -= count; }

  // Within a scope, after a launch. Stops the kernels that poll, and with them all work on the GPU.
  Status abandon();

 private:
  Status open();
  Status update_frames();
  void serve();

  Gpu& gpu_;
  std::mutex mutex_;
  std::condition_variable launched_;
  relay::Desk* desk_ = nullptr;
  relay::Slot* slots_ = nullptr;
  Pool<Stream>::Loan stream_;
  std::map<uint64_t, uint32_t> frame_words_;  // those of Desk::pinned_frames that are not 0
  uint64_t frames_version_ = 0;
  bool is_open_ = false, has_thread_ = false;
  std::atomic<size_t> launches_ = 0;
};

}  // namespace tercel::cuda
