// Gathers: a sparse matrix in CSR form times a vector, one row to a work-item.
KERNEL spmv(GLOBAL float* y, GLOBAL const int* starts, GLOBAL const int* columns, GLOBAL const float* values,
            GLOBAL const float* x, int rows) {
  int row = GLOBAL_X;
  if (row >= rows) return;
  float sum = 0.0f;
  int end = starts[row + 1];
  for (int k = starts[row]; k < end; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
