// An inclusive prefix sum: scan each group, scan the groups' totals in the same way, and add them back.
KERNEL scan_groups(GLOBAL uint* out, GLOBAL uint* totals, GLOBAL const uint* in, int n) {
  SHARED uint sums[256];
  int i = GLOBAL_X, t = LOCAL_X;
  sums[t] = i < n ? in[i] : 0;
  BARRIER();
  for (int offset = 1; offset < 256; offset *= 2) {
    uint before = t >= offset ? sums[t - offset] : 0;
    BARRIER();
    sums[t] += before;
    BARRIER();
  }
  if (i < n) out[i] = sums[t];
  if (t == 255) totals[GROUP_X] = sums[t];
}

KERNEL scan_add(GLOBAL uint* out, GLOBAL const uint* scanned_totals, int n) {
  int i = GLOBAL_X;
  if (GROUP_X > 0 && i < n) out[i] += scanned_totals[GROUP_X - 1];
}
