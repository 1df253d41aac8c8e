#include "api/cl/image/format.h"

#include "api/cl/memory/memory.h"

namespace tercel::cl {
namespace {

// CL_ABGR is left out, because the device libraries' get_image_channel_order cannot name it.
constexpr std::pair<cl_channel_order, ChannelOrder> orders[] = {
    {CL_R, ChannelOrder::r},
    {CL_A, ChannelOrder::a},
    {CL_RG, ChannelOrder::rg},
    {CL_RA, ChannelOrder::ra},
    {CL_RGB, ChannelOrder::rgb},
    {CL_RGBA, ChannelOrder::rgba},
    {CL_BGRA, ChannelOrder::bgra},
    {CL_ARGB, ChannelOrder::argb},
    {CL_INTENSITY, ChannelOrder::intensity},
    {CL_LUMINANCE, ChannelOrder::luminance},
    {CL_DEPTH, ChannelOrder::depth},
    {CL_sRGBA, ChannelOrder::srgba},
    {CL_sBGRA, ChannelOrder::sbgra},
};

constexpr std::pair<cl_channel_type, ChannelType> types[] = {
    {CL_SNORM_INT8, ChannelType::snorm8},
    {CL_SNORM_INT16, ChannelType::snorm16},
    {CL_UNORM_INT8, ChannelType::unorm8},
    {CL_UNORM_INT16, ChannelType::unorm16},
    {CL_UNORM_SHORT_565, ChannelType::unorm565},
    {CL_UNORM_SHORT_555, ChannelType::unorm555},
    {CL_UNORM_INT_101010, ChannelType::unorm101010},
    {CL_SIGNED_INT8, ChannelType::sint8},
    {CL_SIGNED_INT16, ChannelType::sint16},
    {CL_SIGNED_INT32, ChannelType::sint32},
    {CL_UNSIGNED_INT8, ChannelType::uint8},
    {CL_UNSIGNED_INT16, ChannelType::uint16},
    {CL_UNSIGNED_INT32, ChannelType::uint32},
    {CL_HALF_FLOAT, ChannelType::float16},
    {CL_FLOAT, ChannelType::float32},
};

// Whether OpenCL has the format at all.
bool is_valid(cl_image_format format) {
  auto [order, type] = format;
  bool is_packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
  return order >= CL_R && order <= CL_ABGR && type >= CL_SNORM_INT8 && type <= CL_UNORM_INT_101010_2 &&
         is_packed == (order == CL_RGB || order == CL_RGBx);
}

std::optional<ImageFormat> find_format(cl_image_format given, ImageType type, bool written) {
  const auto* order =
      std::ranges::find(orders, given.image_channel_order, [](auto row) { return row.first; });
  const auto* channel =
      std::ranges::find(types, given.image_channel_data_type, [](auto row) { return row.first; });
  if (order == std::end(orders) || channel == std::end(types)) return {};
  Result<ImageFormat> format = ImageFormat::of(order->second, channel->second);
  if (!format || (written && !format->kernels_can_write())) return {};
  if (type == ImageType::buffer && !format->fits_buffer_images()) return {};
  if (order->first == CL_DEPTH && type != ImageType::plane && type != ImageType::planes) return {};
  // OpenCL has the other orders of four channels only for bytes.
  if ((order->first == CL_BGRA || order->first == CL_ARGB) && format->texel_bytes() != 4) return {};
  return *format;
}

}  // namespace

Result<ImageType> read_image_type(cl_mem_object_type type, cl_int code) {
  switch (type) {
  case CL_MEM_OBJECT_IMAGE1D: return ImageType::line;
  case CL_MEM_OBJECT_IMAGE1D_ARRAY: return ImageType::lines;
  case CL_MEM_OBJECT_IMAGE1D_BUFFER: return ImageType::buffer;
  case CL_MEM_OBJECT_IMAGE2D: return ImageType::plane;
  case CL_MEM_OBJECT_IMAGE2D_ARRAY: return ImageType::planes;
  case CL_MEM_OBJECT_IMAGE3D: return ImageType::volume;
  default: return refuse(code, "{:#x} is no type of image", type);
  }
}

// Flags that allow both may be the default's, so only a kernel's argument shows that a format is written.
Result<ImageFormat> read_image_format(const cl_image_format* format, ImageType type, cl_mem_flags flags) {
  if (!format) return refuse(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null");
  if (auto found = find_format(*format, type, flags & CL_MEM_WRITE_ONLY)) return *found;
  return refuse(is_valid(*format) ? CL_IMAGE_FORMAT_NOT_SUPPORTED : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "such an image cannot have channel order {:#x} with channel type {:#x}",
                format->image_channel_order, format->image_channel_data_type);
}

extern "C" cl_int clGetSupportedImageFormats(cl_context handle, cl_mem_flags flags,
                                             cl_mem_object_type object_type, cl_uint capacity,
                                             cl_image_format* formats, cl_uint* count) {
  return entry(__func__, [&]() -> Status {
    Ref<Context> context = TRY(Context::from(handle));
    TRY(check_memory_flags(flags));
    ImageType type = TRY(read_image_type(object_type, CL_INVALID_VALUE));
    if (formats && !capacity) return refuse(CL_INVALID_VALUE, "the list of formats has no room");
    cl_uint found = 0;
    for (const auto& order : orders)
      for (const auto& channel : types) {
        cl_image_format format{order.first, channel.first};
        if (!has_images(context->home) || !find_format(format, type, !(flags & CL_MEM_READ_ONLY))) continue;
        if (formats && found < capacity) formats[found] = format;
        ++found;
      }
    if (count) *count = found;
    return {};
  });
}

}  // namespace tercel::cl
