// A 5 x 5 convolution of bytes, clamped at the edges.
KERNEL blur(GLOBAL uchar* out, GLOBAL const uchar* in, GLOBAL const int* weights, int width, int height) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      int column = min(max(x + dx, 0), width - 1);
      int row = min(max(y + dy, 0), height - 1);
      sum += weights[(dy + 2) * 5 + dx + 2] * in[row * width + column];
    }
  }
  out[y * width + x] = (uchar)((sum + 128) >> 8);
}
