// Sines and complex pairs: one radix-2 pass of Stockham's transform, which joins runs of `span` points.
KERNEL fft(GLOBAL float2* out, GLOBAL const float2* in, int span) {
  int i = GLOBAL_X, k = i & (span - 1);
  float2 a = in[i], b = in[i + GRID_WIDTH];
  float angle = -3.14159265f * k / span, c = cosf(angle), s = sinf(angle);
  float re = b.x * c - b.y * s, im = b.x * s + b.y * c;
  out[2 * i - k] = make_float2(a.x + re, a.y + im);
  out[2 * i - k + span] = make_float2(a.x - re, a.y - im);
}
