// One step of heat diffusion with fixed edges.
KERNEL stencil(GLOBAL float* next, GLOBAL const float* now, int width, int height) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= width || y >= height) return;
  int i = y * width + x;
  float value = now[i];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
    value += 0.2f * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4.0f * value);
  next[i] = value;
}
