// A bitonic sort. A group of 256 does all the steps that stay within its 512 keys in shared memory.

// Builds the sorted runs of each length from `first_run` to `last_run`, as far as strides below 512 go.
KERNEL sort_in_groups(GLOBAL uint* out, GLOBAL const uint* in, int first_run, int last_run) {
  SHARED uint keys[512];
  int t = LOCAL_X, base = GROUP_X * 512;
  keys[t] = in[base + t];
  keys[t + 256] = in[base + t + 256];
  for (int run = first_run; run <= last_run; run *= 2) {
    for (int stride = min(run / 2, 256); stride > 0; stride /= 2) {
      BARRIER();
      int i = 2 * t - (t & (stride - 1));
      uint low = keys[i], high = keys[i + stride];
      if ((low > high) == (((base + i) & run) == 0)) {
        keys[i] = high;
        keys[i + stride] = low;
      }
    }
  }
  BARRIER();
  out[base + t] = keys[t];
  out[base + t + 256] = keys[t + 256];
}

KERNEL sort_step(GLOBAL uint* keys, int run, int stride) {
  int t = GLOBAL_X;
  int i = 2 * t - (t & (stride - 1));
  uint low = keys[i], high = keys[i + stride];
  if ((low > high) == ((i & run) == 0)) {
    keys[i] = high;
    keys[i + stride] = low;
  }
}
