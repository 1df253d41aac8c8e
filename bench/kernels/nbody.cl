// All-pairs gravity, with tiles of bodies (x, y, z, mass) in shared memory.
KERNEL nbody(GLOBAL float4* accelerations, GLOBAL const float4* bodies, float softening, int n) {
  SHARED float4 tile[256];
  int i = GLOBAL_X, t = LOCAL_X;
  float4 self = bodies[i];
  float4 sum = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  for (int start = 0; start < n; start += 256) {
    tile[t] = bodies[start + t];
    BARRIER();
    for (int k = 0; k < 256; ++k) {  // NOLINT(modernize-loop-convert): also OpenCL C
      float4 other = tile[k];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
      float pull = other.w * inverse * inverse * inverse;
      sum.x += dx * pull;
      sum.y += dy * pull;
      sum.z += dz * pull;
    }
    BARRIER();
  }
  accelerations[i] = sum;
}
