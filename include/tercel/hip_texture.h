// The types and values of HIP's arrays, textures and surfaces.
#pragma once

#include "include/tercel/hip.h"

namespace tercel::hip {

// Formats

enum class ChannelKind : unsigned { signed_integer, unsigned_integer, real };

struct hipChannelFormatDesc {
  int bits[4];
  ChannelKind kind;
};

enum class ArrayFormat : unsigned {
  unset = 0,
  uint8 = 0x01,
  uint16 = 0x02,
  uint32 = 0x03,
  sint8 = 0x08,
  sint16 = 0x09,
  sint32 = 0x0a,
  float16 = 0x10,
  float32 = 0x20,
};

// Arrays. A handle points at one of the last two.

namespace array_flag {
inline constexpr unsigned layered = 0x1, surface = 0x2, cubemap = 0x4, gather = 0x8;
}

struct HIP_ARRAY_DESCRIPTOR {
  size_t width, height;
  ArrayFormat format;
  unsigned channels;
};

struct HIP_ARRAY3D_DESCRIPTOR {
  hipExtent extent;
  ArrayFormat format;
  unsigned channels, flags;
};

struct hipArray {
  void* data;
  hipChannelFormatDesc desc;
  unsigned type, width, height, depth;
  ArrayFormat format;
  unsigned channels;
  bool is_from_driver;
  unsigned texture_type, flags;
};

struct hipMipmappedArray {
  void* data;
  hipChannelFormatDesc desc;
  unsigned type, width, height, depth, first_level, last_level, flags;
  ArrayFormat format;
  unsigned channels;
};

// Textures and surfaces. An object is the device address of its descriptors.

using hipTextureObject_t = const void*;

enum class AddressMode : unsigned { wrap, clamp, mirror, border };
enum class FilterMode : unsigned { point, linear };
enum class ReadMode : unsigned { element, normalized };
enum class ResourceType : unsigned { array, mipmapped, linear, pitched };

namespace texture_flag {
inline constexpr unsigned read_as_integer = 0x1, normalized_coordinates = 0x2, srgb = 0x10;
}
inline constexpr unsigned override_format = 0x1;

struct LevelSettings {
  unsigned max_anisotropy;
  FilterMode filter;
  float bias, min, max;
};

struct hipTextureDesc {
  AddressMode address[3];
  FilterMode filter;
  ReadMode read;
  int srgb;
  float border[4];
  int normalized;
  LevelSettings levels;
};

struct HIP_TEXTURE_DESC {
  AddressMode address[3];
  FilterMode filter;
  unsigned flags;
  LevelSettings levels;
  float border[4];
  int reserved[12];
};

struct hipResourceDesc {
  ResourceType type;
  const void* resource;  // an array of either kind, or memory
  hipChannelFormatDesc desc;
  size_t width, height, pitch;  // linear memory has only a width, in bytes
};

struct HIP_RESOURCE_DESC {
  ResourceType type;
  const void* resource;
  ArrayFormat format;
  unsigned channels;
  size_t width, height, pitch;
  int reserved[22];
  unsigned flags;
};

// HIP_RESOURCE_VIEW_DESC is this and 16 reserved words.
struct hipResourceViewDesc {
  unsigned format;  // 0 is the array's; then three for each type of channel, with 1, 2 and 4 channels
  hipExtent extent;
  unsigned first_level, last_level, first_layer, last_layer;
};

struct textureReference {
  int normalized;
  ReadMode read;
  FilterMode filter;
  AddressMode address[3];
  hipChannelFormatDesc desc;
  int srgb;
  LevelSettings levels;
  hipTextureObject_t object;
  int channels;
  ArrayFormat format;
};

}  // namespace tercel::hip
