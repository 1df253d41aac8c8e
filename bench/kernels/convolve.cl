// A convolution whose size is an argument. The input has a margin, so no index is clamped.
KERNEL convolve(GLOBAL float* out, GLOBAL const float* in, GLOBAL const float* weights, int width, int size) {
  int x = GLOBAL_X, y = GLOBAL_Y, pitch = width + size - 1;
  float sum = 0.0f;
  for (int row = 0; row < size; ++row)
    for (int column = 0; column < size; ++column)
      sum += weights[row * size + column] * in[(y + row) * pitch + x + column];
  out[y * width + x] = sum;
}
