// Each work-item prints its number through one host call.
#include <hip/hip_runtime.h>

using Word = unsigned long;
using Reply = long __attribute__((vector_size(16)));
extern "C" __device__ Reply __ockl_hostcall_preview(unsigned service, Word, Word, Word, Word, Word, Word,
                                                    Word, Word);

__global__ void print() {
  constexpr Word whole_message = 3, words = 3, to_stdout = 0, format = '%' | 'd' << 8 | '\n' << 16;
  __ockl_hostcall_preview(2, whole_message | words << 5, to_stdout, format,
                          blockIdx.x * blockDim.x + threadIdx.x, 0, 0, 0, 0);
}

int main() {
  print<<<8, 200>>>();
  return hipDeviceSynchronize() != hipSuccess;
}
