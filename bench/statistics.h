// Summaries of timings. Each is NaN for no values.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace bench {

inline double quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  const double position = fraction * double(values.size() - 1), below = std::floor(position);
  return std::lerp(values[size_t(below)], values[size_t(std::ceil(position))], position - below);
}

inline double geometric_mean(const std::vector<double>& values) {
  double logarithms = 0;
  for (double value : values) logarithms += std::log(value);
  return std::exp(logarithms / double(values.size()));
}

}  // namespace bench
