// The kernel that the HSA examples dispatch.
//   tercel run hipcc --genco scan_kernel.hip -o scan_kernel.co
#include <hip/hip_runtime.h>

// One step of Hillis and Steele's prefix sum.
extern "C" __global__ void scan_step(const uint64_t* in, uint64_t* out, uint32_t stride) {
  // Not blockDim.x: code object 5 reads that from the hidden arguments, which the examples leave as zeros.
  constexpr uint32_t group_size = 256;
  uint32_t i = blockIdx.x * group_size + threadIdx.x;
  out[i] = i < stride ? in[i] : in[i] + in[i - stride];
}
