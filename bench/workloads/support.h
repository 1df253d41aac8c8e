// What the workloads are made with.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

#include "bench/workload.h"

namespace bench {

// The benchmarks of each file in this folder.
extern const std::span<const Benchmark> regular, arithmetic, irregular, cooperative;

// The work of the libraries in ../programs.
Workload sgemm();
Workload csrmv();
Workload radix_sort();

// The size, a multiple of `unit`, that takes BENCH_SCALE times the work, if work grows as size^power.
inline int scaled(int size, int power = 1, int unit = 1) {
  const char* scale = std::getenv("BENCH_SCALE");
  return unit * int(std::lround(size * std::pow(scale ? std::stod(scale) : 1, 1.0 / power) / unit));
}

// Each call gives other values, and each process the same ones.
template <class T>
std::vector<T> random_values(size_t count, double low, double high) {
  static std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<T> values(count);
  for (T& value : values) value = T(low + (high - low) * 0x1p-32 * engine());
  return values;
}

template <class T>
Buffer add_random(Workload& work, size_t count, double low = 0, double high = 1) {
  return work.add(random_values<T>(count, low, high));
}

// Starts as a value that no kernel gives.
template <class T>
Buffer add_output(Workload& work, size_t count) {
  return work.add(std::vector<T>(count, T(-77)));
}

inline Launch linear(std::string kernel, int items, decltype(Launch::arguments) arguments) {
  return {std::move(kernel), {(items + 255u) / 256, 1}, {256, 1}, std::move(arguments)};
}

inline Launch planar(std::string kernel, int width, int height, decltype(Launch::arguments) arguments) {
  return {std::move(kernel), {(width + 15u) / 16, (height + 15u) / 16}, {16, 16}, std::move(arguments)};
}

// Each element must be within `tolerance` of expected(index), but for `outliers` of them.
template <class T, class Expected>
void compare(std::span<const T> actual, double tolerance, Expected expected, size_t outliers = 0) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected(int(i));
    if (std::abs(actual[i] - wanted) <= tolerance || outliers-- > 0) continue;
    throw std::runtime_error(fmt::format("element {} is {}, not {}", i, actual[i], wanted));
  }
}

}  // namespace bench
