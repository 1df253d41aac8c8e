#include <hip/hip_runtime.h>

#include <rocprim/device/device_radix_sort.hpp>

// With no scratch memory it only sets `bytes` to the size that it needs.
hipError_t sort_keys(void* scratch, size_t& bytes, const uint32_t* in, uint32_t* out, size_t size) {
  return rocprim::radix_sort_keys(scratch, bytes, in, out, size);
}
