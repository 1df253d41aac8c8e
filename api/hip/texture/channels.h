// The format of a texel, which HIP describes in three ways.
#pragma once

#include "api/hip/error.h"
#include "core/image/image_format.h"
#include "include/tercel/hip_texture.h"

namespace tercel::hip {

// One, two or four channels of one type.
struct Channels {
  static Result<Channels> of(ArrayFormat format, unsigned count);
  static Result<Channels> of(const hipChannelFormatDesc* desc);
  static Result<Channels> of_view(unsigned view_format);

  hipChannelFormatDesc desc() const;

  // Only integers of 8 and 16 bits can be normalized, and only four unsigned bytes be sRGB.
  ImageFormat image_format(ReadMode read = ReadMode::element, bool srgb = false) const;

  ArrayFormat format;
  unsigned count;
};

}  // namespace tercel::hip
