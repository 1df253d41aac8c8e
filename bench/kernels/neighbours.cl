// Gathers of records: a short-range force on each atom, from a list of its neighbours.
KERNEL neighbours(GLOBAL float4* forces, GLOBAL const float4* atoms, GLOBAL const int* lists, int count,
                  float reach) {
  int i = GLOBAL_X;
  float4 self = atoms[i];
  float x = 0.0f, y = 0.0f, z = 0.0f;
  for (int k = 0; k < count; ++k) {
    float4 other = atoms[lists[k * GRID_WIDTH + i]];
    float dx = self.x - other.x, dy = self.y - other.y, dz = self.z - other.z;
    float squares = dx * dx + dy * dy + dz * dz;
    if (squares < reach) {
      float inverse = 1.0f / (squares + 1.0f), sixth = inverse * inverse * inverse;
      float push = (reach - squares) * inverse * sixth * (2.0f * sixth - 1.0f);
      x += dx * push;
      y += dy * push;
      z += dz * push;
    }
  }
  forces[i] = make_float4(x, y, z, 0.0f);
}
