// Circular functions. The polynomials are minimax fits for relative error.
#include "sum.h"

namespace {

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

// 2/π in pieces of 28 bits, whose products with a float are exact in double.
constexpr double quarters_per_radian[] = {0x1.45f306cp-1,   0x1.c9c882ap-29, 0x1.4fe13a8p-59, 0x1.f47d4dp-86,
                                          0x1.bb81b6cp-113, 0x1.4acc9ep-143, 0x1.0e4107cp-170};

// |x| as quarter turns and a rest of up to π/4. The usual case comes first and has no condition, so that the
// sine and cosine of one angle share it.
class Angle {
 public:
  explicit Angle(float x) : sign_(bits(x) & bits(-0.0F)) {
    const float shifted = fma(abs(x), float(half_pi_inverse), rounder<float>), n = shifted - rounder<float>;
    quarters_ = bits(shifted);
    evaluate(fma(n, 0x1.777a5cp-25F, fma(n, -0x1.921fb6p+0F, abs(x))), n * 0x1.ee59dap-50F);
    if (abs(x) >= 0x1p17F) reduce_large(abs(x));
  }

  float sin() const { return from_bits<float>(bits(sin_after(quarters_)) ^ sign_); }
  float cos() const { return sin_after(quarters_ + 1); }

 private:
  static constexpr double half_pi_inverse = 4 * turns_per_radian.high;

  void evaluate(float r, float lost) {
    const float z = r * r;
    sin_ = r + fma(r * z, polynomial(z, -0x1.555544p-3F, 0x1.1106ccp-7F, -0x1.991eecp-13F), lost);
    cos_ = polynomial(z, 1.0F, -0.5F, 0x1.55554ap-5F, -0x1.6c0c1cp-10F, 0x1.99e1d6p-16F);
  }

  // Whole quarters come off at each step, so the rest is exact for as long as it can still cancel.
  void reduce_large(double x) {
    double rest = 0, quarters = 0;
#pragma nounroll
    for (double piece : quarters_per_radian) {
      const double n = rint(fma(x, piece, rest));
      rest = fma(x, piece, rest - n);
      quarters += fma(rint(n / 4), -4.0, n);
    }
    quarters_ = u32(bits(quarters + rounder<double>));
    const double r = rest * half_pi.high;
    evaluate(float(r), float(r - float(r)));
  }

  float sin_after(u32 quarters) const {
    return from_bits<float>(bits(select((quarters & 1) != 0, cos_, sin_)) ^ (quarters >> 1 << 31));
  }

  u32 sign_, quarters_;
  float sin_, cos_;
};

// asin(|x|) up to 1/2, and past that the half of acos(|x|), whose sine is sqrt((1 - |x|) / 2).
struct Arc {
  explicit Arc(double x) : is_far(abs(x) > 0.5) {
    const double z = select(is_far, fma(abs(x), -0.5, 0.5), x * x), root = sqrt(z);
    const double lost = select(is_far & (z > 0), fma(-root, root, z) / (2 * root), 0.0);
    angle.high = select(is_far, root, abs(x));
    angle.low =
        fma(angle.high * z,
            polynomial(z, 0x1.5555555555578p-3, 0x1.333333332df3ep-4, 0x1.6db6db722864fp-5,
                       0x1.f1c71a8d09d47p-6, 0x1.6e8bdfb7c4e6cp-6, 0x1.1c49e1acd9e07p-6, 0x1.ca20e473339b1p-7,
                       0x1.757ad60e86968p-7, 0x1.6177332ca4253p-7, 0x1.e291c704b07fdp-9, 0x1.649f341d9ba28p-6,
                       -0x1.5964e7c4d6565p-6, 0x1.0bb5288ede25ap-5),
            fma(lost, z / 2, lost));
  }

  double plus_quarters(double quarters, double factor) const {
    auto [high, low] = add(quarters * half_pi.high, factor * angle.high);
    return high + fma(factor, angle.low, fma(quarters, half_pi.low, low));
  }

  bool is_far;
  Sum<double> angle;
};

}  // namespace

namespace builtin {

template <class T>
struct Circular {
  static T llvm_sin(T x) { return sin_turns(turns(x)); }
  static T llvm_cos(T x) { return cos_turns(turns(x)); }
  static T amdgcn_sin(T t) { return sin_turns(t); }
  static T amdgcn_cos(T t) { return cos_turns(t); }
};
template struct Circular<float>;
template struct Circular<double>;

float ocml_sin(float x) { return Angle(x).sin(); }
float ocml_cos(float x) { return Angle(x).cos(); }
float ocml_sincos(float x, float [[clang::address_space(5)]] * cosine) {
  const Angle angle(x);
  *cosine = angle.cos();
  return angle.sin();
}

double ocml_asin(double x) {
  const Arc arc(x);
  return copysign(select(arc.is_far, arc.plus_quarters(1, -2), arc.angle.high + arc.angle.low), x);
}

double ocml_acos(double x) {
  const Arc arc(x);
  return arc.plus_quarters(select(arc.is_far, select(x < 0, 2.0, 0.0), 1.0),
                           select(arc.is_far, 2.0, -1.0) * copysign(1.0, x));
}

// In the libraries of ROCm 5.2 this gives NaN for every finite argument.
half ocml_sin(half x) { return half(float(Circular<double>::llvm_sin(x))); }

}  // namespace builtin
