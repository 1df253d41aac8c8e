#include <hip/hip_runtime.h>

__device__ int offset = 5;
__managed__ int launches = 40;

extern "C" __global__ void add(int* data, int amount) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  data[index] += amount + offset;
  if (index == 0) ++launches;
}
