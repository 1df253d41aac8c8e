// Bytes in threes: the luma of each pixel.
KERNEL grayscale(GLOBAL uchar* gray, GLOBAL const uchar* rgb, int n) {
  int i = GLOBAL_X;
  if (i < n) gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
