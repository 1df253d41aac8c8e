// A dense matrix times a vector, one row to a work-item, so that neighbours read a row apart.
KERNEL matvec(GLOBAL float* y, GLOBAL const float* matrix, GLOBAL const float* x, int rows, int columns) {
  int row = GLOBAL_X;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int k = 0; k < columns; ++k) sum += matrix[row * columns + k] * x[k];
  y[row] = sum;
}
