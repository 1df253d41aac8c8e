// The kernel that the HSA examples dispatch.
//   tercel run hipcc --genco scan_kernel.hip -o scan_kernel.co
#include <hip/hip_runtime.h>

// One step of Hillis and Steele's prefix sum.
extern "C" __global__ void scan_step(const uint64_t* in, uint64_t* out, uint32_t stride) {
  uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i < stride ? in[i] : in[i] + in[i - stride];
}
