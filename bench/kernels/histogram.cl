// Atomics: each group of 256 counts in shared memory, then adds its counts to the total.
KERNEL histogram_clear(GLOBAL uint* bins) { bins[GLOBAL_X] = 0; }

KERNEL histogram(GLOBAL uint* bins, GLOBAL const uchar* data, int n) {
  SHARED uint counts[256];
  int t = LOCAL_X;
  counts[t] = 0;
  BARRIER();
  for (int i = GLOBAL_X; i < n; i += GRID_WIDTH) atomicAdd(&counts[data[i]], 1u);
  BARRIER();
  atomicAdd(&bins[t], counts[t]);
}
