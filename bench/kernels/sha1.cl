// Integer hashing: the first word of the SHA-1 of each work-item's number, as four big-endian bytes.
DEVICE uint rotate_left(uint x, int n) { return (x << n) | (x >> (32 - n)); }

KERNEL sha1(GLOBAL uint* digests) {
  uint w[16];
  w[0] = GLOBAL_X;
  w[1] = 0x80000000u;
  for (int i = 2; i < 15; ++i) w[i] = 0;
  w[15] = 32;

  uint a = 0x67452301u, b = 0xefcdab89u, c = 0x98badcfeu, d = 0x10325476u, e = 0xc3d2e1f0u;
#pragma unroll
  for (int i = 0; i < 80; ++i) {
    if (i >= 16) w[i & 15] = rotate_left(w[(i - 3) & 15] ^ w[(i - 8) & 15] ^ w[(i - 14) & 15] ^ w[i & 15], 1);
    uint f;
    if (i < 20)
      f = ((b & c) | (~b & d)) + 0x5a827999u;
    else if (i < 40)
      f = (b ^ c ^ d) + 0x6ed9eba1u;
    else if (i < 60)
      f = ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdcu;
    else
      f = (b ^ c ^ d) + 0xca62c1d6u;
    uint next = rotate_left(a, 5) + f + e + w[i & 15];
    e = d;
    d = c;
    c = rotate_left(b, 30);
    b = a;
    a = next;
  }
  digests[GLOBAL_X] = a + 0x67452301u;
}
