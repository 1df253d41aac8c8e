// A loop whose length differs between neighbours.
KERNEL mandelbrot(GLOBAL int* steps, int size, int limit) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  float c_re = -2.0f + 3.0f * x / size, c_im = -1.5f + 3.0f * y / size;
  float re = 0.0f, im = 0.0f;
  int step = 0;
  while (step < limit && re * re + im * im <= 4.0f) {
    float next = re * re - im * im + c_re;
    im = 2.0f * re * im + c_im;
    re = next;
    ++step;
  }
  steps[y * size + x] = step;
}
