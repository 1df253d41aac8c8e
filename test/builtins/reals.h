// The floating-point formats, seeded inputs in them, and errors in units of the last place.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

using Half = _Float16;
using Exact = long double;

struct Format {
  const char* name;
  int digits;
  int min_exponent;  // of a normal number
};

template <class T>
inline constexpr Format format_of = sizeof(T) == 2   ? Format{"half", 11, -14}
                                    : sizeof(T) == 4 ? Format{"float", 24, -126}
                                                     : Format{"double", 53, -1022};

// Infinite where a NaN, an infinity or the sign of a zero is wrong.
template <class T>
Exact ulp_error(T result, Exact expected) {
  constexpr Format format = format_of<T>;
  Exact got = result;
  if (std::isnan(got) || std::isnan(expected)) return std::isnan(got) == std::isnan(expected) ? 0 : INFINITY;
  if (got == 0 && expected == 0) return std::signbit(got) == std::signbit(expected) ? 0 : INFINITY;
  if (std::isinf(got)) {
    if (got == Exact(T(expected))) return 0;
    got = std::copysign(std::ldexp(1.0L, 2 - format.min_exponent), got);
  }
  if (std::isinf(expected)) return INFINITY;
  return std::ldexp(std::abs(got - expected),
                    format.digits - 1 - std::max(std::ilogb(expected), format.min_exponent));
}

template <class T>
std::vector<T> special_values() {
  constexpr Format format = format_of<T>;
  const Exact epsilon = std::ldexp(1.0L, 1 - format.digits), normal = std::ldexp(1.0L, format.min_exponent);
  const Exact largest = (2 - epsilon) * 2 / normal;
  std::vector<T> values = {T(NAN)};
  for (Exact size : {0.0L,
                     normal * epsilon,
                     normal * (1 - epsilon),
                     normal,
                     0.25L,
                     0.5L - epsilon / 4,
                     0.5L,
                     1 - epsilon / 2,
                     1.0L,
                     1 + epsilon,
                     1.5L,
                     2.0L,
                     2.5L,
                     3.0L,
                     M_PIl,
                     10.0L,
                     1 / epsilon + 1,
                     Exact(format.min_exponent),
                     std::log(largest),
                     0x1p31L,
                     0x1p32L,
                     0x1p63L,
                     0x1p64L,
                     largest,
                     Exact(INFINITY)}) {
    values.insert(values.end(), {T(size), T(-size)});
  }
  return values;
}

// Three operands: every pair of special values, then random bits, values near 1 and values in the range of
// exp2.
template <class T>
std::array<std::vector<T>, 3> operands(size_t random_count) {
  std::array<std::vector<T>, 3> columns;
  const std::vector<T> special = special_values<T>();
  std::mt19937_64 random(sizeof(T));
  for (T a : special) {
    for (T b : special) {
      columns[0].push_back(a);
      columns[1].push_back(b);
      columns[2].push_back(special[random() % special.size()]);
    }
  }
  for (std::vector<T>& column : columns) {
    for (size_t i = 0; i < random_count; ++i) {
      const double ranges[] = {0, 2, 20, -1.25 * format_of<T>.min_exponent};
      const double range = ranges[random() % 4];
      const uint64_t bits = random();
      T value = T(std::ldexp(static_cast<int64_t>(bits), -63) * range);
      if (range == 0) std::memcpy(&value, &bits, sizeof value);
      column.push_back(value);
    }
  }
  return columns;
}
