// Logarithms and inverse hyperbolic functions. The polynomials are minimax fits for relative error.
#include "logarithm.h"

namespace {

// (ln(1 + f) - 2s) / s³, for s = f / (2 + f) and z = s².
float odd_series(float z) { return polynomial(z, 0x1.55557ap-1F, 0x1.995ed4p-2F, 0x1.31e0dcp-2F); }
double odd_series(double z) {
  return polynomial(z, 0x1.5555555555592p-1, 0x1.999999997ff18p-2, 0x1.24924941e1bb2p-2, 0x1.c71c5213acf52p-3,
                    0x1.74663d1fa4a2ap-3, 0x1.39a1e222013bdp-3, 0x1.2f040c567308ap-3);
}

// ln(1 + f) - f + f² / 2.
float log_tail(float f) {
  return f * f * f *
         polynomial(f, 0x1.555554p-2F, -0x1.000228p-2F, 0x1.99a02p-3F, -0x1.54721p-3F, 0x1.22d8ap-3F,
                    -0x1.0d861ep-3F, 0x1.056362p-3F, -0x1.38bffp-4F);
}
double log_tail(double f) {
  double s = f / (2 + f), z = s * s;
  return s * fma(z, odd_series(z), 0.5 * f * f);
}

// The logarithm of x in the base whose logarithms of 2 and e are given.
template <class T, Constant Log2, Constant LogE>
Sum<T> log_sum(Split<T> x) {
  constexpr Sum<T> log_2 = Log2.as<T>(12), log_e = LogE.as<T>();
  auto [f, e] = x;
  T head = fma(T(-0.5) * f, f, f);
  T tail = fma(T(-0.5) * f, f, f - head) + log_tail(f);
  T whole = e * log_2.high;
  T high = fma(head, log_e.high, whole);
  T low = fma(head, log_e.high, whole - high);
  if constexpr (log_2.low != 0) low = fma(e, log_2.low, low);
  if constexpr (log_e.low != 0) low = fma(head, log_e.low, low);
  return {high, fma(tail, log_e.high, low)};
}

template <class T, Constant Log2, Constant LogE>
T logarithm(T x) {
  auto [high, low] = log_sum<T, Log2, LogE>(Split(x));
  return log_special(x, high + low);
}

// ln(x) + small. The series in s costs a division, but its rounded part is only 1% of the whole.
template <class T>
T log_plus(Split<T> x, T small) {
  constexpr Sum<T> log_2 = ln_2.as<T>(12);
  const Sum<T> s = divide<T>({x.f, T(-0.0)}, add(T(2), x.f));
  const T z = s.high * s.high;
  const auto [high, low] = multiply_add(T(2), s.high, x.e * log_2.high);
  const T rest = fma(s.low, polynomial<T>(z, 2, 2), fma(x.e, log_2.low, small) + low);
  return high + fma(s.high * z, odd_series(z), rest);
}

// Below this, x² is nothing beside 1. Above its inverse, 1 is nothing beside x².
template <class T>
constexpr T negligible = power_of_two<T>(-fraction_bits<T> / 2 - 2);

// ln(x + sqrt(x² + sign)) for x >= 0, where the sign is 1 or -1.
template <int Sign, class T>
T log_with_root(T x) {
  const Sum<T> square = multiply(x, x);
  const Sum<T> sum =
      Sign > 0 ? add(at_least(square.high, T(1)), at_most(square.high, T(1))) : add(square.high, T(-1));
  const T root = sqrt(sum.high + square.low);
  const T lost = fma(-root, root, sum.high) + square.low + sum.low;
  const auto [high, low] = Sign > 0 ? add(root, x) : add(x, root);
  // The root is short by lost / (2 root).
  const T small = fma(low, root, T(0.5) * lost) / (root * high);
  const bool large = x > 1 / negligible<T>;
  Split<T> split(select(large, x, high));
  split.e = select(large, split.e + 1, split.e);
  return select(x < infinity<T>, log_plus(split, select(large | (root == 0), T(0), small)), x);
}

}  // namespace

namespace builtin {

template <class T>
struct Logarithm {
  static T llvm_log(T x) { return logarithm<T, ln_2, one>(x); }
  static T llvm_log2(T x) { return logarithm<T, one, log2_e>(x); }
  static T llvm_log10(T x) { return logarithm<T, log10_2, log10_e>(x); }

  static T amdgcn_log(T x) { return llvm_log2(x); }
  static T ocml_log(T x) { return llvm_log(x); }
  static T ocml_log2(T x) { return llvm_log2(x); }
  static T ocml_log10(T x) { return llvm_log10(x); }

  static T ocml_log1p(T x) {
    auto [high, low] = add(at_least(x, T(1)), at_most(x, T(1)));
    return select(abs(x) < negligible<T>, fma(x * polynomial<T>(x, -0.5, T(1.0 / 3)), x, x),
                  log_special(high, log_plus(Split(high), low / high)));
  }

  static T ocml_asinh(T x) {
    return select(abs(x) < negligible<T>, x, copysign(log_with_root<1>(abs(x)), x));
  }
  static T ocml_acosh(T x) { return select(x >= 1, log_with_root<-1>(x), nan<T>); }

  static T ocml_atanh(T x) {
    const Sum<T> above = add(T(1), abs(x)), below = add(T(1), -abs(x));
    const T ratio = above.high / below.high;
    const T log = log_plus(Split(ratio), remainder_of(above, below, ratio) / above.high);
    return select(abs(x) < negligible<T>, x, copysign(log_special(ratio, T(0.5) * log), x));
  }
};
template struct Logarithm<float>;
template struct Logarithm<double>;

}  // namespace builtin
