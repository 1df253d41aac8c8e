// Moves one texel between memory and the four words of a register. A format is known only as the kernel runs,
// but nearly always all lanes have the same one, so branches on it are cheap.
#pragma once

#include "../../../core/image/gfx_image.h"
#include "real.h"

namespace gfx = tercel::gfx;

using Words = Vector<u32, 4>;
using Integers = Vector<i32, 4>;
using Floats = Vector<float, 4>;

template <class T>
using Global = T __attribute__((address_space(1)));

template <class To>
To convert(auto from) {
  return __builtin_convertvector(from, To);
}
inline Words bits(Floats x) { return __builtin_bit_cast(Words, x); }
inline Floats floats(Words x) { return __builtin_bit_cast(Floats, x); }

// For each code, six bits for each channel's width and then the Number. An unknown format has no channels.
template <u32 generation>
struct FormatTable {
  constexpr FormatTable() {
    for (const gfx::Packing& packing : gfx::packings)
      for (u32 number = 0; number < 16; ++number) {
        if (!packing.has(gfx::Number(number))) continue;
        u32& entry = entries[packing.format(generation, gfx::Number(number))] = number << 24;
        for (u32 channel = 0; channel < 4; ++channel) entry |= packing.bits[channel] << 6 * channel;
      }
  }

  u32 entries[1 << gfx::image_fields(generation).format.count]{};
};

// The linear value of each sRGB byte.
struct SrgbTable {
  constexpr SrgbTable() {
    for (int i = 0; i < 256; ++i) values[i] = float(gfx::linear_from_srgb(i / 255.0));
  }

  float values[256]{};
};

template <u32 generation>
constexpr FormatTable<generation> format_table;
constexpr SrgbTable srgb_table;

class Format {
 public:
  Format(u32 generation, u32 code, u32 swizzle) {
    u32 entry = generation == 9    ? format_table<9>.entries[code]
                : generation == 10 ? format_table<10>.entries[code]
                                   : format_table<11>.entries[code];
    number_ = gfx::Number(entry >> 24);
    widths_ = Words(entry) >> Words{0, 6, 12, 18} & 63;
    offsets_ = {0, widths_.x, widths_.x + widths_.y, widths_.x + widths_.y + widths_.z};
    sources_ = Words(swizzle) >> Words{0, 3, 6, 9} & 7;
  }

  u32 bytes() const { return (offsets_.w + widths_.w) / 8; }
  bool is_integer() const { return (number_ == gfx::Number::uint) | (number_ == gfx::Number::sint); }

  // A texel that is not `inside` is read as the border.
  Words load(u64 address, bool inside) const {
    Words memory = 0;
    if (inside & (bytes() != 0)) {
      // Processors gather words, but not bytes.
      auto* words = reinterpret_cast<Global<const u32>*>(address & -4UL);
      memory.x = words[0] >> u32(address) % 4 * 8;
      if (bytes() > 4) memory.y = words[1];
      if (bytes() > 8) memory.z = words[2];
      if (bytes() > 12) memory.w = words[3];
    }
    // The swizzle comes first, so that channels which the kernel does not use cost nothing.
    Words width = pick(widths_, sources_ & 3), offset = pick(offsets_, sources_ & 3);
    Words highest = pick(memory, offset / 32) << ((32 - offset - width) & 31);
    u32 one = is_integer() ? 1 : bits(1.0F);
    return (sources_ >= gfx::first_channel) & (width != 0) ? decode(highest, width)
           : sources_ == 1                                 ? Words(one)
                                                           : Words(0);
  }

  void store(u64 address, bool inside, Words color) const {
    Words channels = 0, names = Words{0, 1, 2, 3} + gfx::first_channel;
    for (int from = 3; from >= 0; --from) channels = names == sources_[from] ? Words(color[from]) : channels;
    Words fields = (encode(channels) & mask(widths_)) << (offsets_ & 31), memory = 0;
    for (int channel = 0; channel < 4; ++channel)
      memory |= Words{0, 1, 2, 3} == offsets_[channel] / 32 ? Words(fields[channel]) : Words(0);
    if (!inside) return;
    auto* words = reinterpret_cast<Global<u32>*>(address);
    if (bytes() == 1) *reinterpret_cast<Global<unsigned char>*>(address) = memory.x;
    if (bytes() == 2) *reinterpret_cast<Global<u16>*>(address) = memory.x;
    if (bytes() >= 4) words[0] = memory.x;
    if (bytes() > 4) words[1] = memory.y;
    if (bytes() > 8) words[2] = memory.z;
    if (bytes() > 12) words[3] = memory.w;
  }

 private:
  static Words pick(Words from, Words index) {
    return index == 0 ? from.xxxx : index == 1 ? from.yyyy : index == 2 ? from.zzzz : from.wwww;
  }
  static Words mask(Words width) { return width == 0 ? Words(0) : Words(~0U) >> ((32 - width) & 31); }

  // Rounded as a division is, which is by the same number in all lanes.
  static Floats quotient(Integers value, Words divisor) {
    Floats x = convert<Floats>(value), y = convert<Floats>(divisor), inverse = 1 / y, guess = x * inverse;
    return fma(fma(-guess, y, x), inverse, guess);
  }

  // Each channel is in the highest bits of its word.
  Words decode(Words highest, Words width) const {
    Words spare = (32 - width) & 31, whole = highest >> spare;
    Integers with_sign = Integers(highest) >> Integers(spare);
    switch (number_) {
    case gfx::Number::unorm: return bits(quotient(Integers(whole), mask(width)));
    case gfx::Number::snorm: return bits(at_least(quotient(with_sign, mask(width) >> 1), Floats(-1)));
    case gfx::Number::uscaled: return bits(convert<Floats>(Integers(whole)));
    case gfx::Number::sscaled: return bits(convert<Floats>(with_sign));
    case gfx::Number::sint: return Words(with_sign);
    case gfx::Number::srgb: {
      auto linear = [](u32 word) { return srgb_table.values[word >> 24]; };
      return bits(Floats{linear(highest.x), linear(highest.y), linear(highest.z), float(whole.w) / 255});
    }
    case gfx::Number::real:
      if (widths_.x == 32) return whole;
      return bits(convert<Floats>(__builtin_bit_cast(Vector<half, 4>, convert<Vector<u16, 4>>(whole))));
    default: return whole;
    }
  }

  Words encode(Words channels) const {
    Words high = mask(widths_);
    Integers signed_high = Integers(high >> 1);
    Floats real = floats(channels);
    auto nearest = [](Floats x, Floats low, Floats top) {
      // NOLINTNEXTLINE(misc-redundant-expression): a NaN becomes 0.
      return Words(convert<Integers>(rint(x == x ? clamp(x, low, top) : Floats(0))));
    };
    Floats top = convert<Floats>(high), signed_top = convert<Floats>(signed_high);
    switch (number_) {
    case gfx::Number::snorm: return nearest(real * signed_top, -signed_top, signed_top);
    case gfx::Number::uscaled: return nearest(real, 0, top);
    case gfx::Number::sscaled: return nearest(real, -signed_top - 1, signed_top);
    case gfx::Number::uint: return at_most(channels, high);
    case gfx::Number::sint: return Words(clamp(Integers(channels), ~signed_high, signed_high));
    case gfx::Number::real:
      if (widths_.x == 32) return channels;
      return convert<Words>(__builtin_bit_cast(Vector<u16, 4>, convert<Vector<half, 4>>(real)));
    default: return nearest(real * top, 0, top);
    }
  }

  gfx::Number number_;
  Words widths_, offsets_;  // of the channels in memory
  Words sources_;           // of red, green, blue and alpha
};
