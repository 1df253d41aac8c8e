#include "primitives.h"

#include <hip/hip_runtime.h>

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/rocprim_version.hpp>

// The default has a kernel for each of many small sizes, which is slow to build.
#if ROCPRIM_VERSION < 201300
using SortConfig =
    rocprim::radix_sort_config<8, 7, rocprim::kernel_config<256, 2>, rocprim::kernel_config<256, 4>,
                               rocprim::kernel_config<256, 4>, rocprim::kernel_config<256, 4>, 16, true>;
#else
using SortConfig = rocprim::default_config;
#endif

hipError_t sort_pairs(void* scratch, size_t& bytes, const float* keys, float* sorted_keys,
                      const uint32_t* values, uint32_t* sorted_values, size_t size) {
  return rocprim::radix_sort_pairs<SortConfig>(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                               size);
}

hipError_t running_sums(void* scratch, size_t& bytes, const uint64_t* in, uint64_t* out, size_t size) {
  return rocprim::inclusive_scan(scratch, bytes, in, out, size);
}

hipError_t sum(void* scratch, size_t& bytes, const double* in, double* out, size_t size) {
  return rocprim::reduce(scratch, bytes, in, out, size);
}

hipError_t minimum(void* scratch, size_t& bytes, const int16_t* in, int16_t* out, size_t size) {
  return rocprim::reduce(scratch, bytes, in, out, size, rocprim::minimum<int16_t>());
}
