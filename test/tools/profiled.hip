// Launches `step` ten times, and with an argument profiles only three of them.
#include <hip/hip_runtime.h>

template <class T>
__global__ void step(T* out) {
  ++out[threadIdx.x];
}

int main(int argc, char**) {
  const bool is_bounded = argc > 1;
  int* out = nullptr;
  int values[4];
  if (hipMalloc(&out, sizeof values) || hipMemset(out, 0, sizeof values)) return 1;
  for (int i = 0; i < 10; ++i) {
    if (is_bounded && i == 4 && hipProfilerStart()) return 1;
    if (is_bounded && i == 7 && hipProfilerStop()) return 1;
    step<<<1, 4>>>(out);
  }
  return hipMemcpy(values, out, sizeof values, hipMemcpyDeviceToHost) || values[3] != 10;
}
