// rocSPARSE's csrmv as the distribution ships it, and rocPRIM's sort.
#include <hip/hip_runtime_api.h>
#include <rocsparse/rocsparse.h>

#include <stdexcept>

#include "bench/runtime.h"

// In sort.hip.
hipError_t sort_keys(void* scratch, size_t& bytes, const uint32_t* in, uint32_t* out, size_t size);

namespace bench {
namespace {

void check(int status) {
  if (status) throw std::runtime_error("a library call failed with " + std::to_string(status));
}

void csrmv(float* y, const int* starts, const int* columns, const float* values, const float* x, int rows,
           int entries) {
  static rocsparse_handle handle = nullptr;
  static rocsparse_mat_descr matrix = nullptr;
  if (!handle) check(rocsparse_create_handle(&handle) | rocsparse_create_mat_descr(&matrix));
  const float one = 1, zero = 0;
  check(rocsparse_scsrmv(handle, rocsparse_operation_none, rows, rows, entries, &one, matrix, values, starts,
                         columns, nullptr, x, &zero, y));
}

void radix_sort(uint32_t* out, const uint32_t* in, int n) {
  static void* scratch = nullptr;
  static size_t bytes = 0;
  if (!scratch) {
    check(sort_keys(nullptr, bytes, in, out, n));
    check(hipMalloc(&scratch, bytes));
  }
  check(sort_keys(scratch, bytes, in, out, n));
}

}  // namespace

void call_library(const Launch& launch, void* /*queue*/, std::span<void* const> buffers) {
  launch.kernel == "csrmv" ? call(csrmv, launch, buffers) : call(radix_sort, launch, buffers);
}

}  // namespace bench
