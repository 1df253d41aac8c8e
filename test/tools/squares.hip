#include <hip/hip_runtime.h>

#include <cstdio>

extern "C" int host_only();

__global__ void squares(int* out, int base) { out[threadIdx.x] = base + threadIdx.x * threadIdx.x; }

int main() {
  int* out = nullptr;
  if (hipMallocManaged(&out, 4 * sizeof *out) != hipSuccess) return 1;
  squares<<<1, 4>>>(out, host_only());
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);
}
