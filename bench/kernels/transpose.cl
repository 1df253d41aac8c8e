// A group of 32 x 8 moves a padded 32 x 32 tile through shared memory.
KERNEL transpose(GLOBAL float* out, GLOBAL const float* in, int n) {
  SHARED float tile[32][33];
  int x = LOCAL_X, y = LOCAL_Y;
  int left = GROUP_X * 32, top = GROUP_Y * 32;
  for (int k = 0; k < 32; k += 8) tile[y + k][x] = in[(top + y + k) * n + left + x];
  BARRIER();
  for (int k = 0; k < 32; k += 8) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
