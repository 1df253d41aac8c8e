// Arithmetic that keeps its rounding errors, and constants to the same precision.
#pragma once

#include "real.h"

// A value to about twice the precision of T.
template <class T>
struct Sum {
  T high, low;
};

// Exact if |large| >= |small|.
template <class T>
Sum<T> add(T large, T small) {
  T high = large + small;
  return {high, large - high + small};
}

template <class T>
Sum<T> multiply(T a, T b) {
  T high = a * b;
  return {high, fma(a, b, -high)};
}

template <class T>
Sum<T> multiply(Sum<T> a, T b) {
  auto [high, low] = multiply(a.high, b);
  return {high, fma(a.low, b, low)};
}

template <class T>
Sum<T> multiply(Sum<T> a, Sum<T> b) {
  auto [high, low] = multiply(a, b.high);
  return {high, fma(a.high, b.low, low)};
}

// a × b + c, where the product is no larger than c, and cancels few of its bits.
template <class T>
Sum<T> multiply_add(T a, T b, T c) {
  T high = fma(a, b, c);
  return {high, fma(a, b, c - high)};
}

// a - q × b, where q is near their quotient.
template <class T>
T remainder_of(Sum<T> a, Sum<T> b, T q) {
  return fma(-q, b.low, fma(-q, b.high, a.high) + a.low);
}

template <class T>
Sum<T> divide(Sum<T> a, Sum<T> b) {
  T inverse = 1 / b.high, high = a.high * inverse;
  return {high, remainder_of(a, b, high) * inverse};
}

struct Constant {
  double high, low;

  // With `spare` zero bits at the end of the high part, its product with a small integer is exact.
  template <class T>
  consteval Sum<T> as(int spare = 0) const {
    T head = from_bits<T>(bits(T(high)) >> spare << spare);
    return {head, T(high - head + low)};
  }
};

constexpr Constant one{1, 0};
constexpr Constant ln_2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Constant ln_10{0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
constexpr Constant log2_e{0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
constexpr Constant log10_e{0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
constexpr Constant log10_2{0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
constexpr Constant half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
constexpr Constant turns_per_radian{0x1.45f306dc9c883p-3, -0x1.6b01ec5417056p-57};
