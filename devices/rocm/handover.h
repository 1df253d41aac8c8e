// Hands buffers to the same user's other processes. A dma-buf cannot be opened through /proc, so its
// descriptor travels over a Unix socket.
#pragma once

#include "devices/rocm/buffer.h"

namespace tercel::rocm {

// Plain bytes that name a buffer for as long as it lasts.
struct Claim {
  uint64_t socket, key;
};

// Thread-safe. The first call starts the thread that answers.
Result<Claim> offer(const Ref<Buffer>& buffer);

Result<Descriptor> redeem(const Claim& claim);

}  // namespace tercel::rocm
