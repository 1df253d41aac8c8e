#include "api/hip/texture/channels.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tercel::hip {
namespace {

struct Type {
  ArrayFormat format;
  ChannelKind kind;
  int bits;
  ChannelType element, normalized;
};

// In the order of the views' formats.
constexpr Type types[] = {
    {ArrayFormat::uint8, ChannelKind::unsigned_integer, 8, ChannelType::uint8, ChannelType::unorm8},
    {ArrayFormat::sint8, ChannelKind::signed_integer, 8, ChannelType::sint8, ChannelType::snorm8},
    {ArrayFormat::uint16, ChannelKind::unsigned_integer, 16, ChannelType::uint16, ChannelType::unorm16},
    {ArrayFormat::sint16, ChannelKind::signed_integer, 16, ChannelType::sint16, ChannelType::snorm16},
    {ArrayFormat::uint32, ChannelKind::unsigned_integer, 32, ChannelType::uint32, ChannelType::uint32},
    {ArrayFormat::sint32, ChannelKind::signed_integer, 32, ChannelType::sint32, ChannelType::sint32},
    {ArrayFormat::float16, ChannelKind::real, 16, ChannelType::float16, ChannelType::float16},
    {ArrayFormat::float32, ChannelKind::real, 32, ChannelType::float32, ChannelType::float32},
};

const Type* find_type(ArrayFormat format) { return std::ranges::find(types, format, &Type::format); }

}  // namespace

Result<Channels> Channels::of(ArrayFormat format, unsigned count) {
  if (find_type(format) == std::end(types))
    return fail(hipErrorInvalidValue, "{:#x} is no format of an array", std::to_underlying(format));
  if (count != 1 && count != 2 && count != 4)
    return fail(hipErrorInvalidValue, "a texel has 1, 2 or 4 channels, not {}", count);
  return Channels{format, count};
}

Result<Channels> Channels::of(const hipChannelFormatDesc* desc) {
  TRY(require(desc, "the channel description"));
  for (const Type& type : types)
    for (unsigned count : {1, 2, 4})
      if (Channels channels{type.format, count};
          type.kind == desc->kind && std::ranges::equal(channels.desc().bits, desc->bits))
        return channels;
  return fail(
      hipErrorInvalidValue,
      "channels of kind {} with {} bits are not 1, 2 or 4 alike, of 8-, 16- or 32-bit integers or 16- "
      "or 32-bit floats",
      std::to_underlying(desc->kind), fmt::join(desc->bits, ", "));
}

Result<Channels> Channels::of_view(unsigned view_format) {
  unsigned index = view_format - 1;
  if (index >= 3 * std::size(types))
    return fail(hipErrorNotSupported, "the view's format {:#x} is compressed or unknown", view_format);
  return Channels{types[index / 3].format, 1U << index % 3};
}

hipChannelFormatDesc Channels::desc() const {
  hipChannelFormatDesc desc{.kind = find_type(format)->kind};
  std::fill_n(desc.bits, count, find_type(format)->bits);
  return desc;
}

ImageFormat Channels::image_format(ReadMode read, bool srgb) const {
  ChannelType type =
      read == ReadMode::normalized ? find_type(format)->normalized : find_type(format)->element;
  ChannelOrder four = srgb && type == ChannelType::unorm8 ? ChannelOrder::srgba : ChannelOrder::rgba;
  return *ImageFormat::of(count == 1 ? ChannelOrder::r : count == 2 ? ChannelOrder::rg : four, type);
}

extern "C" hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, ChannelKind kind) {
  return {{x, y, z, w}, kind};
}

}  // namespace tercel::hip
