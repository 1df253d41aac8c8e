// rocPRIM's algorithms, apart from their tests so that hipcc need not compile Catch2 for every target.
// As in rocPRIM, a call with no scratch memory only sets `bytes` to the size that it needs.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>

hipError_t sort_pairs(void* scratch, size_t& bytes, const float* keys, float* sorted_keys,
                      const uint32_t* values, uint32_t* sorted_values, size_t size);
hipError_t running_sums(void* scratch, size_t& bytes, const uint64_t* in, uint64_t* out, size_t size);
hipError_t sum(void* scratch, size_t& bytes, const double* in, double* out, size_t size);
hipError_t minimum(void* scratch, size_t& bytes, const int16_t* in, int16_t* out, size_t size);
