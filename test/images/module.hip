#include <hip/hip_runtime.h>

texture<int> source;

extern "C" __global__ void fetch(int* out) { out[threadIdx.x] = tex1Dfetch(source, threadIdx.x); }
