// Dependent gathers: a binary search for each key.
KERNEL search(GLOBAL int* positions, GLOBAL const uint* keys, int count, GLOBAL const uint* sorted, int n) {
  int i = GLOBAL_X;
  if (i >= count) return;
  uint key = keys[i];
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  positions[i] = low;
}
