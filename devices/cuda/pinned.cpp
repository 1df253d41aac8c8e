#include "devices/cuda/pinned.h"

#include "core/base/mapping.h"
#include "devices/cuda/driver.h"

namespace tercel::cuda {

// The driver's own pinned memory would be missing from a child process.
Result<std::byte*> allocate_pinned(size_t size) {
  Mapping memory = TRY(map_memory(size));
  madvise(memory.get(), size, MADV_HUGEPAGE);
  TRY(driver().register_host(memory.get(), align_up(size, page_bytes), register_portable_and_mapped));
  madvise(memory.get(), size, MADV_DOFORK);
  return memory.release();
}

}  // namespace tercel::cuda
