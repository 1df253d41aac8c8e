#include <hip/hip_runtime.h>

#include "kernels.h"

__device__ int counter = 10;
__constant__ int scale[2] = {1, 2};
__managed__ int managed = 100;

__global__ void store_index(int* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  int index = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
  out[index] = index;
}

__global__ void sum_mixed(char first, Mixed mixed, short last, int* out) {
  *out = first + mixed.small + mixed.large + last;
}

__global__ __launch_bounds__(64) void reverse(int* data) {
  __shared__ int fixed[4];
  extern __shared__ int dynamic[];
  auto slot = [&](unsigned i) { return i < 4 ? &fixed[i] : &dynamic[i - 4]; };
  *slot(threadIdx.x) = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = *slot(blockDim.x - 1 - threadIdx.x);
}

__global__ void accumulate() {
  counter += scale[1];
  managed += scale[1];
}

__global__ void trap() { abort(); }

Kernels kernels() {
  return {(void*)store_index, (void*)sum_mixed, (void*)reverse, (void*)accumulate,
          (void*)trap,        &counter,         &scale,         &managed};
}

void launch_nested(int* outer, int outer_count, int* inner, int inner_count) {
  auto argument = [&] {
    store_index<<<1, inner_count>>>(inner);
    return outer;
  };
  store_index<<<1, outer_count>>>(argument());
}
