// Streaming: STREAM's triad.
KERNEL triad(GLOBAL float* a, GLOBAL const float* b, GLOBAL const float* c, float scalar, int n) {
  int i = GLOBAL_X;
  if (i < n) a[i] = b[i] + scalar * c[i];
}
