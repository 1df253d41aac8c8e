// A private array: Levenshtein's distance from each word, of up to 32 letters, to one query.
KERNEL edit_distance(GLOBAL int* distances, GLOBAL const uchar* words, GLOBAL const uchar* query, int length) {
  int i = GLOBAL_X, row[33];
  for (int k = 0; k <= length; ++k) row[k] = k;
  for (int j = 0; j < length; ++j) {
    uchar letter = words[i * length + j];
    int diagonal = row[0]++;
    for (int k = 1; k <= length; ++k) {
      int above = row[k];
      row[k] = min(min(above, row[k - 1]) + 1, diagonal + (letter != query[k - 1]));
      diagonal = above;
    }
  }
  distances[i] = row[length];
}
