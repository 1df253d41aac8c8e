// Exponentials, logarithms, powers and sines. The polynomials are minimax fits for relative error.
#include "real.h"

namespace {

// A value to about twice the precision of T.
template <class T>
struct Sum {
  T high, low;
};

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
constexpr Constant log2_10{0x1.a934f0979a371p+1, 0x1.7f2495fb7fa6dp-53};
constexpr Constant log10_e{0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
constexpr Constant log10_2{0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
constexpr Constant turns_per_radian{0x1.45f306dc9c883p-3, -0x1.6b01ec5417056p-57};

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

 private:
  // Adding this rounds to an integer, and leaves it in the low bits with the biases of both factors.
  static constexpr T shifter = T(1.5) * power_of_two<T>(fraction_bits<T>) + 2 * bias<T>;
  T shifted_;
};

// For |r| <= ln(2) / 2.
float exp_reduced(float r) {
  return polynomial(r, 1.0F, 1.0F, 0x1.fffffcp-2F, 0x1.555492p-3F, 0x1.5558acp-5F, 0x1.123988p-7F,
                    0x1.6a51dap-10F);
}
double exp_reduced(double r) {
  return polynomial(r, 1.0, 1.0, 0x1.000000000000ap-1, 0x1.5555555555501p-3, 0x1.55555555506a8p-5,
                    0x1.1111111125feap-7, 0x1.6c16c1847dad4p-10, 0x1.a01a01339bc2fp-13, 0x1.a0199948fef0dp-16,
                    0x1.71df10ec1efaap-19, 0x1.28ae13c7aa65bp-22, 0x1.ad9f6a2859bfap-26);
}

// For |r| <= 1/2.
float exp2_reduced(float r) {
  return polynomial(r, 1.0F, 0x1.62e43p-1F, 0x1.ebfbdcp-3F, 0x1.c6af76p-5F, 0x1.3b2dccp-7F, 0x1.5f0b84p-10F,
                    0x1.4181bp-13F);
}
double exp2_reduced(double r) {
  return polynomial(r, 1.0, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59cp-3, 0x1.c6b08d704a0c3p-5,
                    0x1.3b2ab6fba118fp-7, 0x1.5d87fe78b70b8p-10, 0x1.4309130c1cfb4p-13, 0x1.ffcbfbea2726bp-17,
                    0x1.62bfcd91510dbp-20, 0x1.b52628f9933cdp-24, 0x1.e6122974c1f6bp-28,
                    0x1.e7e9e51bc6d28p-32);
}

// 2^(x + tail).
template <class T>
T exp2(T x, T tail = -0.0) {
  x = clamp(x, -Exponent<T>::limit, Exponent<T>::limit);
  Exponent<T> n(x, 1);
  return n.scale(exp2_reduced(x - n.value() + tail));
}

// base^x. `log_2` is in that base, and `to_natural` multiplies by ln(base).
template <class T>
T exponential(T x, T log2_base, Sum<T> log_2, auto to_natural) {
  const T limit = Exponent<T>::limit * log_2.high;
  x = clamp(x, -limit, limit);
  Exponent<T> n(x, log2_base);
  T r = fma(n.value(), -log_2.low, fma(n.value(), -log_2.high, x));
  return n.scale(exp_reduced(to_natural(r)));
}

// A positive finite number as (1 + f) × 2^e, with 1 + f between √½ and √2.
template <class T>
struct Split {
  explicit Split(T x) {
    constexpr Bits<T> root_half = bits(T(0.70710678118654752));
    constexpr T shifter = power_of_two<T>(fraction_bits<T>);
    bool denormal = x < min_normal<T>;
    Bits<T> offset = bits(select(denormal, x * shifter, x)) + (bits(T(1)) - root_half);
    e = from_bits<T>(offset >> fraction_bits<T> | bits(shifter)) -
        select(denormal, shifter + bias<T> + fraction_bits<T>, shifter + bias<T>);
    f = from_bits<T>((offset & (bits(min_normal<T>) - 1)) + root_half) - 1;
  }

  T f, e;
};

// ln(1 + f) - f + f² / 2.
float log_tail(float f) {
  return f * f * f *
         polynomial(f, 0x1.555554p-2F, -0x1.000228p-2F, 0x1.99a02p-3F, -0x1.54721p-3F, 0x1.22d8ap-3F,
                    -0x1.0d861ep-3F, 0x1.056362p-3F, -0x1.38bffp-4F);
}
double log_tail(double f) {
  double s = f / (2 + f), z = s * s;
  return s * fma(z,
                 polynomial(z, 0x1.5555555555592p-1, 0x1.999999997ff18p-2, 0x1.24924941e1bb2p-2,
                            0x1.c71c5213acf52p-3, 0x1.74663d1fa4a2ap-3, 0x1.39a1e222013bdp-3,
                            0x1.2f040c567308ap-3),
                 0.5 * f * f);
}

// The logarithm of a positive finite x, in the base whose logarithms of 2 and e are given.
template <class T, Constant Log2, Constant LogE>
Sum<T> log_sum(T x) {
  constexpr Sum<T> log_2 = Log2.as<T>(12), log_e = LogE.as<T>();
  auto [f, e] = Split(x);
  T head = fma(T(-0.5) * f, f, f);
  T tail = fma(T(-0.5) * f, f, f - head) + log_tail(f);
  T whole = e * log_2.high;
  T high = fma(head, log_e.high, whole);
  T low = fma(head, log_e.high, whole - high);
  if constexpr (log_2.low != 0) low = fma(e, log_2.low, low);
  if constexpr (log_e.low != 0) low = fma(head, log_e.low, low);
  return {high, fma(tail, log_e.high, low)};
}

// Corrects the logarithm of an x that is not positive and finite.
template <class T>
T log_special(T x, T ordinary) {
  return select(x > 0, select(x < infinity<T>, ordinary, x), select(x == 0, -infinity<T>, nan<T>));
}

template <class T, Constant Log2, Constant LogE>
T logarithm(T x) {
  auto [high, low] = log_sum<T, Log2, LogE>(x);
  return log_special(x, high + low);
}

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

// The error grows by up to an ulp for each 10 of |y|. The device libraries' pow does not come here.
double pow_positive(double x, double y) {
  auto [high, low] = log_sum<double, one, log2_e>(x);
  double log = log_special(x, high + low);
  double t = y * log;
  double tail = fma(y, high - log + low, fma(y, log, -t));
  return exp2(t, select(abs(t) < Exponent<double>::limit, tail, 0.0));
}

// sin(2π r) for |r| <= 1/4.
float sin_reduced(float r) {
  return r *
         polynomial(r * r, 0x1.921fb6p+2F, -0x1.4abbdap+5F, 0x1.466b76p+6F, -0x1.3287a4p+6F, 0x1.40ee28p+5F);
}
double sin_reduced(double r) {
  return r * polynomial(r * r, 0x1.921fb54442d18p+2, -0x1.4abbce625be07p+5, 0x1.466bc677576ffp+6,
                        -0x1.32d2cce485081p+6, 0x1.507833b79dd9ap+5, -0x1.e306e13297578p+3,
                        0x1.e8d3ad0122ae7p+1, -0x1.6aabbcfb9c48fp-1, 0x1.05c6eaba0511ep-4);
}

template <class T>
T sin_turns(T t) {
  T r = t - rint(t);
  T folded = at_most(abs(r), T(0.5) - abs(r));
  return copysign(at_most(sin_reduced(folded), T(1)), select(t == 0, t, r));
}

template <class T>
T cos_turns(T t) {
  return clamp(sin_reduced(T(0.25) - abs(t - rint(t))), T(-1), T(1));
}

// Radians as turns, less the whole ones. As on AMD's hardware, the error is small in absolute terms only.
template <class T>
T turns(T x) {
  constexpr Sum<T> factor = turns_per_radian.as<T>();
  return select(x == 0, x, fma(x, factor.low, fma(x, factor.high, -rint(x * factor.high))));
}

}  // namespace

namespace builtin {

template <class T>
struct Elementary {
  static T llvm_exp2(T x) { return exp2(x); }
  static T llvm_exp(T x) {
    return exponential(x, T(log2_e.high), ln_2.as<T>(), [](T r) { return r; });
  }
  static T llvm_exp10(T x) {
    return exponential(x, T(log2_10.high), log10_2.as<T>(),
                       [](T r) { return fma(r, ln_10.as<T>().high, r * ln_10.as<T>().low); });
  }

  static T llvm_log(T x) { return logarithm<T, ln_2, one>(x); }
  static T llvm_log2(T x) { return logarithm<T, one, log2_e>(x); }
  static T llvm_log10(T x) { return logarithm<T, log10_2, log10_e>(x); }

  static T llvm_pow(T x, T y) {
    T size = select((abs(x) == 1 && !is_nan(y)) | (x == 1) | (y == 0), T(1), pow_positive(abs(x), y));
    bool whole = trunc(y) == y;
    bool odd = whole & (trunc(y * T(0.5)) != y * T(0.5));
    bool undefined = !whole & (x < 0) & (x > -infinity<T>);
    return select(undefined, nan<T>, select(odd, copysign(size, x), size));
  }

  static T llvm_powi(T x, i32 n) {
    T product = 1;
    for (u32 rest = n < 0 ? -u32(n) : n; rest != 0; rest >>= 1, x *= x) {
      product = select((rest & 1) != 0, product * x, product);
    }
    return select(n < 0, 1 / product, product);
  }

  static T llvm_sin(T x) { return sin_turns(turns(x)); }
  static T llvm_cos(T x) { return cos_turns(turns(x)); }

  static T amdgcn_exp2(T x) { return llvm_exp2(x); }
  static T amdgcn_log(T x) { return llvm_log2(x); }
  static T amdgcn_sin(T t) { return sin_turns(t); }
  static T amdgcn_cos(T t) { return cos_turns(t); }

  // The libraries wrap AMD's instructions in scaling and corrections that these do not need.
  static T ocml_exp(T x) { return llvm_exp(x); }
  static T ocml_exp2(T x) { return llvm_exp2(x); }
  static T ocml_log(T x) { return llvm_log(x); }
};
template struct Elementary<float>;
template struct Elementary<double>;

float ocml_log2(float x) { return Elementary<float>::llvm_log2(x); }
float ocml_log10(float x) { return Elementary<float>::llvm_log10(x); }
float ocml_pow(float x, float y) { return Elementary<float>::llvm_pow(x, y); }

// In the libraries of ROCm 5.2 this gives NaN for every finite argument.
half ocml_sin(half x) { return half(float(Elementary<double>::llvm_sin(x))); }

}  // namespace builtin
