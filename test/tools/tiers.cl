// The kernels of tiers.sh. Each has a word for each work-item, which starts as 0.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

uint churn(uint x, uint n) {
  for (uint i = 0; i < n; ++i) x = (x ^ x >> 7) * 2654435761u + i;
  return x;
}

// Arithmetic that an optimiser may fuse, reorder or replace, where the build lets it.
kernel void reals(global uint* out, uint n) {
  const float x = 0.5f + (churn(get_global_id(0), 2) >> 8) * 0x1p-23f;
  float sum = 0;
  for (uint i = 1; i < n; ++i) sum += x * x / 3 + (x + 0.1f) * i - sum / (x + 7);
  const float product = x * sum;
  if (get_local_id(1) == 0) sum = product + 1.1f;
  for (int i = 0; i < 4; ++i) sum = sum * 0.3f + x * (i + 0.7f);
  const half small = fma((half)x, (half)1.3f, (half)sin(x));
  const double wide = sqrt((double)sum) * x + exp((double)x);
  out[get_global_id(0)] = as_uint(sum + pow(x, 1.7f) + rsqrt(x)) ^ as_ushort(small) ^ as_ulong(wide);
}

// These show a group that runs twice or never. The second goes through memory along y.
kernel void rows(global uint* out, uint n) {
  const uint i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  out[i] += churn(i, n);
}

kernel void columns(global uint* out, uint n) {
  const uint i = get_global_id(0) * get_global_size(1) + get_global_id(1);
  out[i] += churn(i, n);
}

#ifdef ENDLESS
// Short until its loops are unrolled, which takes the optimiser minutes. AMD's back end would take as long.
#define TEN(x) x x x x x x x x x x
#define LOOP _Pragma("unroll") for (int i = 0; i < 1000; ++i) x = (x ^ x >> 7) * n + i;
kernel void endless(global uint* out, uint n) {
  uint x = get_global_id(0);
  TEN(TEN(LOOP))
  out[get_global_id(0)] = x;
}
#endif
