// Powers and roots. The polynomials are minimax fits for relative error.
#include "exponential.h"
#include "logarithm.h"

namespace {

// x^y for x >= 0. Double precision holds y × log2(x) well enough for short polynomials to do.
float pow_positive(float x, float y) {
  auto [f, e] = Split(x);
  double s = f / (2.0 + f);
  double log = fma<double>(s,
                           polynomial(s * s, 0x1.71547652bee8ap+1, 0x1.ec709d12373b8p-1, 0x1.2777804c92fd1p-1,
                                      0x1.a58d5e6e7cffdp-2, 0x1.5ceb2325a4258p-2),
                           log_special(x, e));
  double t = clamp(y * log, -200.0, 200.0);
  Exponent<double> n(t, 1);
  return float(n.scale(polynomial(t - n.value(), 1.0, 0x1.62e42ff0e185ep-1, 0x1.ebfbe0778a46p-3,
                                  0x1.c6b08ac0a649cp-5, 0x1.3b29f39ad8cb1p-7, 0x1.5d8a85a9cdb58p-10,
                                  0x1.445c85cab5114p-13, 0x1.fde67998c4805p-17)));
}

// The product with y needs 11 more bits of the logarithm, which is 2s + 2s³/3 + ... for s = f / (2 + f).
double pow_positive(double x, double y) {
  constexpr Sum<double> log_2 = ln_2.as<double>(12), two_thirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};
  auto [f, e] = Split(x);
  const Sum<double> s = divide<double>({f, -0.0}, add(2.0, f)), square = multiply(s.high, s.high);
  const double z = square.high;
  Sum<double> series = multiply_add(
      z,
      polynomial(z, 0x1.9999999999b31p-2, 0x1.2492492457babp-2, 0x1.c71c722d8a59fp-3, 0x1.745ce9d76f70bp-3,
                 0x1.3b1eee25b7989p-3, 0x1.0f7fb92aa39ap-3, 0x1.0e446b02a9ff8p-3),
      two_thirds.high);
  series.low += fma(0.4, square.low, two_thirds.low);
  const Sum<double> tail = multiply(multiply(square, s.high), series);
  const Sum<double> head = multiply_add(2.0, s.high, e * log_2.high), log = add(head.high, tail.high);
  // The slope in s is 2 / (1 - s²).
  const double low =
      fma(s.low, polynomial(z, 2.0, 2.0, 2.0), fma(e, log_2.low, tail.low) + head.low + log.low);
  const Sum<double> whole = add(log.high, low);
  return exp_of_sum(multiply<double>({log_special(x, whole.high), whole.low}, y));
}

u32 magnitude(i32 n) { return n < 0 ? -u32(n) : n; }

// x^n by squaring. The last square is not taken, so a constant n leaves no more than its own products.
template <class T>
T raise(T x, u32 n, T unit, auto times) {
  T product = select((n & 1) != 0, x, unit);
  while ((n >>= 1) != 0) {
    x = times(x, x);
    product = select((n & 1) != 0, times(product, x), product);
  }
  return product;
}

// Near x^(-1/3), for a normal x. A third of the bits is a third of the exponent.
float inverse_cbrt_seed(float x) { return from_bits<float>(0x54a21d2a - bits(x) / 3); }
double inverse_cbrt_seed(double x) {
  return from_bits<double>(u64(0x553ef0ff - u32(bits(x) >> 32) / 3) << 32);
}

}  // namespace

namespace builtin {

template <class T>
struct Power {
  static T llvm_pow(T x, T y) {
    if (y == 2) return x * x;
    T size = pow_positive(abs(x), y);
    if ((x > 0) & (x + abs(y) < infinity<T>)) return size;
    size = select((abs(x) == 1 && !is_nan(y)) | (x == 1) | (y == 0), T(1), size);
    bool whole = trunc(y) == y;
    bool odd = whole & (trunc(y * T(0.5)) != y * T(0.5));
    bool undefined = !whole & (x < 0) & (x > -infinity<T>);
    return select(undefined, nan<T>, select(odd, copysign(size, x), size));
  }

  static T llvm_powi(T x, i32 n) {
    const T product = raise(x, magnitude(n), T(1), [](T a, T b) { return a * b; });
    return select(n < 0, 1 / product, product);
  }

  static T ocml_pow(T x, T y) { return llvm_pow(x, y); }

  // 0^0, infinity^0 and 1^infinity are NaN, as the product in the exponent is.
  static T ocml_powr(T x, T y) { return pow_positive(x, y); }

  static T ocml_hypot(T x, T y) {
    constexpr T far = power_of_two<T>(bias<T> / 2 - fraction_bits<T>),
                shift = power_of_two<T>(bias<T> * 3 / 4);
    const bool swaps = abs(x) < abs(y);
    T large = abs(select(swaps, y, x)), small = abs(select(swaps, x, y));
    const bool huge = large > far, tiny = large < 1 / far,
               infinite = (large == infinity<T>) | (small == infinity<T>);
    const T scale = select(huge, 1 / shift, select(tiny, shift, T(1)));
    large *= scale, small *= scale;
    return select(
        infinite, infinity<T>,
        sqrt(fma(large, large, small * small)) * select(huge, shift, select(tiny, 1 / shift, T(1))));
  }

  static T ocml_cbrt(T x) {
    const bool tiny = abs(x) < T(0x1p-30);
    const T size = abs(x) * select(tiny, T(0x1p90), T(1));
    T r = inverse_cbrt_seed(size);
    r *= polynomial<T>(size * r * (r * r), 0x1.bb8078p+0F, -0x1.4e81b2p+0F, 0x1.7fac6p-1F, -0x1.66a916p-3F);
    if constexpr (!is_float<T>) r = fma(r * T(1.0 / 3), fma(-size * r, r * r, T(1)), r);
    T root = size * r * r;
    root = fma(remainder_of<T>({size, T(-0.0)}, multiply(root, root), root), r * r * T(1.0 / 3), root);
    return select((size > 0) & (size < infinity<T>), copysign(root * select(tiny, T(0x1p-30), T(1)), x), x);
  }
};
template struct Power<float>;
template struct Power<double>;

// Each product in double loses 2^-53, which even the largest n cannot make an ulp.
float ocml_pown(float x, i32 n) { return float(Power<double>::llvm_powi(x, n)); }

// Products of sums are quicker than a logarithm while they are few, and exact while they are in range.
double ocml_pown(double x, i32 n) {
  if (n == 2) return x * x;
  if (magnitude(n) > 32 || abs(x) <= 0x1p-28 || abs(x) >= 0x1p28) return Power<double>::llvm_pow(x, n);
  Sum<double> power =
      raise<Sum<double>>({x, 0}, magnitude(n), {1, 0}, [](auto a, auto b) { return multiply(a, b); });
  if (n < 0) power = divide({1.0, 0.0}, power);
  return power.high + power.low;
}

}  // namespace builtin
