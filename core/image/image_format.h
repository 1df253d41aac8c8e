// The formats of texels.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/image/gfx_image.h"

namespace tercel {

// Kernels read these numbers from an image's descriptor, so AMD's device libraries fix them.
enum class ChannelOrder : uint32_t {
  a = 0,
  r = 1,
  rg = 3,
  ra = 5,
  rgb = 6,
  rgba = 8,
  bgra = 9,
  argb = 10,
  abgr = 11,
  srgba = 14,
  sbgra = 15,
  intensity = 16,
  luminance = 17,
  depth = 18,
};

enum class ChannelType : uint32_t {
  snorm8 = 0,
  snorm16 = 1,
  unorm8 = 2,
  unorm16 = 3,
  unorm555 = 5,
  unorm565 = 6,
  unorm101010 = 7,
  sint8 = 8,
  sint16 = 9,
  sint32 = 10,
  uint8 = 11,
  uint16 = 12,
  uint32 = 13,
  float16 = 14,
  float32 = 15,
};

double srgb_from_linear(double value);

// A pair of order and type that images can have.
class ImageFormat {
 public:
  // Takes any numbers, and fails with Errc::not_supported.
  static Result<ImageFormat> of(ChannelOrder order, ChannelType type);

  size_t texel_bytes() const;
  bool kernels_can_write() const { return number != gfx::Number::srgb; }
  bool fits_buffer_images() const;

  // The texel that a kernel's write would give. `given` is red, green, blue and alpha, or a depth: 32-bit
  // integers for an integer format, and else floats.
  Blob encode(const void* given) const;

  bool operator==(const ImageFormat&) const = default;

  ChannelOrder order;
  ChannelType type;
  const gfx::Packing* packing;
  gfx::Number number;
  unsigned swizzle, border_swizzle;
};

}  // namespace tercel
