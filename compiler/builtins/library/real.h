// What the built-in library is written in. It is freestanding C++, built to amdgcn bitcode.
//
// A function in namespace `builtin` replaces each operation of its name and type: amdgcn_frexp_mant stands
// for llvm.amdgcn.frexp.mant, llvm_exp for llvm.exp or an instruction, and ocml_exp for __ocml_exp_f32 and
// its like. Narrow operands use the float or int version unless they have their own. Lanes run this code side
// by side, so it selects and does not branch. Denormals are never flushed.
#pragma once

using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using half = _Float16;

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

template <class T>
struct Layout;
template <>
struct Layout<half> {
  using Bits = u16;
  static constexpr int fraction_bits = 10, bias = 15;
};
template <>
struct Layout<float> {
  using Bits = u32;
  static constexpr int fraction_bits = 23, bias = 127;
};
template <>
struct Layout<double> {
  using Bits = u64;
  static constexpr int fraction_bits = 52, bias = 1023;
};

template <class T>
using Bits = Layout<T>::Bits;
template <class T>
constexpr int fraction_bits = Layout<T>::fraction_bits;
template <class T>
constexpr int bias = Layout<T>::bias;
template <class T>
constexpr bool is_float = __is_same(T, float);
template <class T>
constexpr T infinity = T(__builtin_inff());
template <class T>
constexpr T nan = T(__builtin_nanf(""));

template <class T>
constexpr Bits<T> bits(T x) {
  return __builtin_bit_cast(Bits<T>, x);
}
template <class T>
constexpr T from_bits(Bits<T> x) {
  return __builtin_bit_cast(T, x);
}

// 2^n, which must be a normal number.
template <class T>
constexpr T power_of_two(int n) {
  return from_bits<T>(Bits<T>(n + bias<T>) << fraction_bits<T>);
}
// Adding this rounds to an integer, and leaves it in the low bits.
template <class T>
constexpr T rounder = T(1.5) * power_of_two<T>(fraction_bits<T>);
template <class T>
constexpr T min_normal = power_of_two<T>(1 - bias<T>);

// Both values are computed, which `?:` does not promise.
template <class T>
constexpr T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}

// These pass on a NaN in `x`. Each comparison is one instruction on x86.
template <class T>
constexpr T at_least(T x, T low) {
  return low > x ? low : x;
}
template <class T>
constexpr T at_most(T x, T high) {
  return high < x ? high : x;
}
template <class T>
constexpr T clamp(T x, T low, T high) {
  return at_most(at_least(x, low), high);
}

template <class T>
T fma(T a, T b, T c) {
  return __builtin_elementwise_fma(a, b, c);
}
template <class T>
T copysign(T x, T sign) {
  return __builtin_elementwise_copysign(x, sign);
}
auto abs(auto x) { return __builtin_elementwise_abs(x); }
auto floor(auto x) { return __builtin_elementwise_floor(x); }
auto trunc(auto x) { return __builtin_elementwise_trunc(x); }
auto rint(auto x) { return __builtin_elementwise_rint(x); }
auto sqrt(auto x) { return __builtin_elementwise_sqrt(x); }
bool is_nan(auto x) { return __builtin_isnan(x); }

// The coefficients rise in degree.
template <class T>
T polynomial(T x, T first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fma(x, polynomial<T>(x, rest...), first);
  }
}
