// The steps that exponentials share. The polynomials are minimax fits for relative error.
#pragma once

#include "sum.h"

// An integer n near x × log2_base, held so that 2^n needs no conversion to an integer type.
template <class T>
class Exponent {
 public:
  // Past this, 2^n overflows or rounds to zero.
  static constexpr T limit = bias<T> + fraction_bits<T> + 3;

  Exponent(T x, T log2_base) : shifted_(fma(x, log2_base, shifter)) {}

  T value() const { return shifted_ - shifter; }

  // x × 2^n. It takes two factors to reach the denormals and infinity.
  T scale(T x) const {
    Bits<T> first = bits(shifted_) >> 1, second = bits(shifted_) - first;
    return x * from_bits<T>(first << fraction_bits<T>) * from_bits<T>(second << fraction_bits<T>);
  }

  // 2^(-2n) for n >= 0, or a number as negligible beside 1.
  T inverse_square() const {
    return from_bits<T>((5 * bias<T> - 2 * bits(at_most(shifted_, shifter + 40))) << fraction_bits<T>);
  }

 private:
  // The low bits hold n with the biases of both factors.
  static constexpr T shifter = rounder<T> + 2 * bias<T>;
  T shifted_;
};

// cosh(r) - 1 - taken × r² and sinh(r) - r, for |r| <= ln(2) / 2.
inline float cosh_tail(float r, float taken = 0) {
  return r * r * polynomial(r * r, 0.5F - taken, 0x1.5554e6p-5F, 0x1.6d4f44p-10F);
}
inline float sinh_tail(float r) {
  return r * r * r * polynomial(r * r, 0x1.555556p-3F, 0x1.110fcp-7F, 0x1.a2de06p-13F);
}
inline double cosh_tail(double r, double taken = 0) {
  return r * r *
         polynomial(r * r, 0x1.000000000000cp-1 - taken, 0x1.555555554fda4p-5, 0x1.6c16c18628e8bp-10,
                    0x1.a0199547e87d3p-16, 0x1.28b170d965c53p-22);
}
inline double sinh_tail(double r) {
  return r * r * r *
         polynomial(r * r, 0x1.5555555555559p-3, 0x1.111111110f632p-7, 0x1.a01a01b01ade6p-13,
                    0x1.71ddf7c1eec25p-19, 0x1.af5fce0c8afd9p-26);
}

// The largest argument of exp that needs computing.
template <class T>
constexpr T exp_limit = Exponent<T>::limit * T(ln_2.high);

// A number within exp_limit, as n × ln(2) + r.
template <class T>
struct Reduced {
  explicit Reduced(Sum<T> x) : n(x.high, T(log2_e.high)) {
    r = add(fma(n.value(), -ln_2.as<T>().high, x.high), fma(n.value(), -ln_2.as<T>().low, x.low));
  }

  Exponent<T> n;
  Sum<T> r;
};

// The low part of x counts for nothing past the limit, where it may be NaN.
template <class T>
T exp_of_sum(Sum<T> x) {
  auto [n, r] = Reduced<T>(
      {clamp(x.high, -exp_limit<T>, exp_limit<T>), select(abs(x.high) < exp_limit<T>, x.low, T(0))});
  auto [high, low] = add(T(1), r.high);
  return n.scale(high + (fma(r.low, high, low) + sinh_tail(r.high) + cosh_tail(r.high)));
}
