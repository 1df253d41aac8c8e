// Table look-ups that depend on each other: the CRC-32 of each record.
KERNEL crc(GLOBAL uint* sums, GLOBAL const uchar* records, GLOBAL const uint* table, int length) {
  int i = GLOBAL_X;
  uint sum = 0xffffffffu;
  for (int k = 0; k < length; ++k) sum = table[(sum ^ records[i * length + k]) & 255] ^ (sum >> 8);
  sums[i] = ~sum;
}
