// What kernels.hip offers to tests that the host's compiler builds.
#pragma once

#include <hip/hip_runtime_api.h>

// Its members have padding between them in the argument buffer.
struct Mixed {
  char small;
  double large;
};

struct Kernels {
  const void* store_index;  // (int* out): out[i] = i, over a grid of three dimensions
  const void* sum_mixed;    // (char, Mixed, short, int* out)
  const void* reverse;  // (int* data): through 16 static bytes and dynamic shared memory; at most 64 threads
  const void* accumulate;  // (): counter += scale[1], managed += scale[1]
  const void* trap;        // ()
  const void *counter, *scale;
  int* managed;
};

Kernels kernels();

// Launches store_index with <<< >>>, and an argument that launches it on `inner` first.
void launch_nested(int* outer, int outer_count, int* inner, int inner_count);
