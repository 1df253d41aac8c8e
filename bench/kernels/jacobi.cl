// A step of Jacobi's method in a periodic cube. Coordinates come from one index, by division.
KERNEL jacobi(GLOBAL float* next, GLOBAL const float* now, int n) {
  int i = GLOBAL_X;
  if (i >= n * n * n) return;
  int x = i % n, y = i / n % n, z = i / (n * n);
  float sum = now[(z * n + y) * n + (x + 1) % n] + now[(z * n + y) * n + (x + n - 1) % n];
  sum += now[(z * n + (y + 1) % n) * n + x] + now[(z * n + (y + n - 1) % n) * n + x];
  sum += now[((z + 1) % n * n + y) * n + x] + now[((z + n - 1) % n * n + y) * n + x];
  next[i] = sum * (1.0f / 6.0f);
}
