// Copies and fills: by the device's own kernel, or with the host's help where the GPU cannot reach.
#pragma once

#include "core/memory/staging.h"
#include "core/queue/command.h"
#include "devices/rocm/gpu.h"

namespace tercel::rocm {

// Whether it is one launch on this card.
bool is_for_gpu(const Card& card, const Copy& copy);
bool is_for_gpu(const Card& card, const Fill& fill);
bool is_for_gpu(const Card& card, const WriteValue& write);

// Such a launch, but for the address of its arguments. The transfer must not be empty.
class TransferLaunch {
 public:
  static constexpr size_t pattern_bytes = 128;

  TransferLaunch(const Gpu& gpu, const Copy& copy);
  // `pattern` is the fill's, repeated, where the GPU can read it.
  TransferLaunch(const Gpu& gpu, const Fill& fill, const std::byte* pattern);

  // As code/kernels.c has them.
  struct {
    const std::byte *dst, *src;
    Pitch dst_pitch, src_pitch;
    uint64_t src_mask;
    Extent extent;
    Dim3<uint32_t> step;
    uint32_t shift;
  } arguments;
  DispatchPacket packet;

 private:
  void choose_grid(const Gpu& gpu);
};

// Does the others on the calling thread, in parts.
struct Porter {
  Status execute(const Copy& copy) const;
  Status execute(const Fill& fill) const;
  Status execute(const WriteValue& write) const;
  Status execute(const WaitValue& wait) const;

  const Card& card;
  StagingPool& staging;
  std::function<Status(Batch)> run_on_gpu;
};

}  // namespace tercel::rocm
