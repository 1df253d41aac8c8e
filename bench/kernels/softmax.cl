// A group for each row, with two reductions in shared memory.
KERNEL softmax(GLOBAL float* out, GLOBAL const float* in, int columns) {
  SHARED float partial[256];
  int t = LOCAL_X, first = GROUP_X * columns;
  float top = -1e30f;
  for (int i = t; i < columns; i += 256) top = fmaxf(top, in[first + i]);
  partial[t] = top;
  BARRIER();
  for (int offset = 128; offset > 0; offset /= 2) {
    if (t < offset) partial[t] = fmaxf(partial[t], partial[t + offset]);
    BARRIER();
  }
  top = partial[0];
  BARRIER();

  float sum = 0.0f;
  for (int i = t; i < columns; i += 256) sum += expf(in[first + i] - top);
  partial[t] = sum;
  BARRIER();
  for (int offset = 128; offset > 0; offset /= 2) {
    if (t < offset) partial[t] += partial[t + offset];
    BARRIER();
  }
  for (int i = t; i < columns; i += 256) out[first + i] = expf(in[first + i] - top) / partial[0];
}
