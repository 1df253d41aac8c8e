// Doubles in records: the nearest centre to each point.
KERNEL kmeans(GLOBAL int* nearest, GLOBAL const double* points, int n, GLOBAL const double* centres,
              int count, int features) {
  int i = GLOBAL_X;
  if (i >= n) return;
  int best = 0;
  double least = 1e300;
  for (int centre = 0; centre < count; ++centre) {
    double squares = 0.0;
    for (int k = 0; k < features; ++k) {
      double difference = points[i * features + k] - centres[centre * features + k];
      squares += difference * difference;
    }
    if (squares < least) {
      least = squares;
      best = centre;
    }
  }
  nearest[i] = best;
}
