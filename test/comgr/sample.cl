// Has most kinds of metadata and symbols, and needs no device libraries.
typedef struct {
  char tag;
  double weight;
} Pair;

constant int primes[4] = {2, 3, 5, 7};

__attribute__((noinline)) int prime(int index) { return primes[index & 3]; }

__attribute__((reqd_work_group_size(8, 4, 2), vec_type_hint(float4))) kernel void blend(
    global const float4* restrict in, global volatile int* out, local short* scratch, Pair pair, uchar3 colour) {
  local int staged[64];
  int item = __builtin_amdgcn_workitem_id_x();
  staged[item] = in[item].x * pair.weight + colour.z;
  __builtin_amdgcn_s_barrier();
  out[item] = staged[63 - item] + scratch[item] + prime(pair.tag);
}

__attribute__((work_group_size_hint(16, 1, 1))) kernel void opaque(read_only image2d_t from, write_only image3d_t to,
                                                                   sampler_t sampler, constant long* table) {}
