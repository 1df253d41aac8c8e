// A library that is unloaded while one of its kernels runs and another is queued.
#include <hip/hip_runtime.h>

__device__ int factor = 6;

__global__ void wait_for(volatile int* value) {
  while (!*value) {
  }
}
__global__ void scale(int* value) { *value *= factor; }

extern "C" int* start() {
  int* value = nullptr;
  if (hipHostMalloc(&value, sizeof *value) != hipSuccess) return nullptr;
  *value = 0;
  wait_for<<<1, 1>>>(value);
  scale<<<1, 1>>>(value);
  return value;
}
