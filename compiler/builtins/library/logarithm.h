// The steps that logarithms and powers share.
#pragma once

#include "sum.h"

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

// Corrects the logarithm of an x that is not positive and finite.
template <class T>
T log_special(T x, T ordinary) {
  return select(x > 0, select(x < infinity<T>, ordinary, x), select(x == 0, -infinity<T>, nan<T>));
}
