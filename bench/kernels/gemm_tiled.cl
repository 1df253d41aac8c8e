// A matrix product through 16 x 16 tiles in shared memory.
KERNEL gemm_tiled(GLOBAL float* c, GLOBAL const float* a, GLOBAL const float* b, int n) {
  SHARED float a_tile[16][16];
  SHARED float b_tile[16][16];
  int x = LOCAL_X, y = LOCAL_Y;
  int column = GLOBAL_X, row = GLOBAL_Y;
  float sum = 0.0f;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    BARRIER();
#pragma unroll
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    BARRIER();
  }
  c[row * n + column] = sum;
}
