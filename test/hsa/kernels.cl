// Built with no device libraries, so the geometry comes straight from the dispatch packet.
#define GROUP_SIZE(d) (((constant ushort*)__builtin_amdgcn_dispatch_ptr())[2 + d])
#define GRID_SIZE(d) (((constant uint*)__builtin_amdgcn_dispatch_ptr())[3 + d])
#define ID(axis, d) \
  (__builtin_amdgcn_workgroup_id_##axis() * GROUP_SIZE(d) + __builtin_amdgcn_workitem_id_##axis())

global int total = 100;
constant int weights[4] = {2, 3, 5, 7};

kernel void number(global int* out) {
  uint x = ID(x, 0), y = ID(y, 1), z = ID(z, 2);
  out[(z * GRID_SIZE(1) + y) * GRID_SIZE(0) + x] = x + 1000 * y + 1000000 * z;
}

kernel void multiply_add(global int* data, int factor, int addend) {
  data[ID(x, 0)] = data[ID(x, 0)] * factor + addend;
}

kernel void add_weight(int index) { total += weights[index]; }

// Reverses each group of 64 through static group memory and then through dynamic.
kernel void reverse(global int* data, local int* second) {
  local int first[64];
  uint lane = __builtin_amdgcn_workitem_id_x();
  first[lane] = data[ID(x, 0)];
  second[lane] = 1000 * lane;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  data[ID(x, 0)] = first[63 - lane] + second[63 - lane];
}

// A signal's value is its second word.
kernel void set_signal(global long* signal, long value) { signal[1] = value; }

kernel void trap() { __builtin_trap(); }

// Ends only if all groups, of one work-item each, run at once.
kernel void meet(global int* arrived) {
  __atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < GRID_SIZE(0)) continue;
}
