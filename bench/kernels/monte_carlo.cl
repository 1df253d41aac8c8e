// 64-bit integers: each work-item throws points at a quarter circle, with a PCG generator of its own.
DEVICE uint next_random(uint64* state) {
  uint64 old = *state;
  *state = old * 6364136223846793005UL + 1442695040888963407UL;
  uint mixed = (uint)(((old >> 18) ^ old) >> 27), turn = (uint)(old >> 59);
  return (mixed >> turn) | (mixed << (-turn & 31));
}

KERNEL monte_carlo(GLOBAL int* hits, int points) {
  uint64 state = GLOBAL_X;
  int count = 0;
  for (int i = 0; i < points; ++i) {
    uint x = next_random(&state) >> 17, y = next_random(&state) >> 17;
    if (x * x + y * y < 1u << 30) ++count;
  }
  hits[GLOBAL_X] = count;
}
