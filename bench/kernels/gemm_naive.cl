// A matrix product straight from global memory.
KERNEL gemm_naive(GLOBAL float* c, GLOBAL const float* a, GLOBAL const float* b, int n) {
  int column = GLOBAL_X, row = GLOBAL_Y;
  if (row >= n || column >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
