// A dot product: a grid-stride loop, then a tree in shared memory.
KERNEL reduce(GLOBAL float* partial, GLOBAL const float* a, GLOBAL const float* b, int n) {
  SHARED float sums[256];
  int t = LOCAL_X;
  float sum = 0.0f;
  for (int i = GLOBAL_X; i < n; i += GRID_WIDTH) sum += a[i] * b[i];
  sums[t] = sum;
  for (int offset = GROUP_WIDTH / 2; offset > 0; offset /= 2) {
    BARRIER();
    if (t < offset) sums[t] += sums[t + offset];
  }
  if (t == 0) partial[GROUP_X] = sums[0];
}
