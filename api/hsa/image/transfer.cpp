// Importing, exporting, copying and clearing images. Each call waits for its work.
#include <algorithm>
#include <cmath>

#include "api/hsa/image/image.h"
#include "core/queue/queue.h"

using namespace tercel;
using namespace tercel::hsa;

namespace {

struct Part {
  ImageShape shape;
  Box box;
};

// A range may give 0 for a dimension that the image lacks.
Result<Part> part_of(hsa_ext_image_t handle, const hsa_dim3_t* offset, const hsa_dim3_t* range) {
  Ref<UserImage> image = TRY(lookup<UserImage>(handle.handle));
  TRY(non_null(offset && range, "the region"));
  return Part{image->texels.shape(),
              TRY(image->texels.region({offset->x, offset->y, offset->z},
                                       {range->x, std::max(range->y, 1U), std::max(range->z, 1U)}))};
}

Result<Part> part_of(hsa_ext_image_t handle, const hsa_ext_image_region_t* region) {
  TRY(non_null(region, "the region"));
  return part_of(handle, &region->offset, &region->range);
}

// A pitch that is too small stands for one with no gaps.
Result<Box> linear_box(const Part& part, const void* memory, Pitch given) {
  TRY(non_null(memory, "the memory"));
  Extent extent = part.box.extent;
  Pitch pitch{std::max({given.row, extent.width, part.shape.type == ImageType::lines ? given.slice : 0})};
  pitch.slice = std::max(given.slice, TRY(span_of({pitch.row, extent.rows}, pitch)));
  return Box{TRY(address_space().find_or_host(memory, TRY(span_of(extent, pitch)))), extent, pitch};
}

// The order with linear colours that an sRGB one can be copied to and from.
ChannelOrder linear_order(ChannelOrder order) {
  return order == ChannelOrder::srgba   ? ChannelOrder::rgba
         : order == ChannelOrder::sbgra ? ChannelOrder::bgra
                                        : order;
}

Status copy_converting(Queue& queue, const Part& dst, const Part& src) {
  std::array<std::byte, 256> converted{};
  for (int i = 0; i < 256; ++i) {
    double value = i / 255.0;
    value =
        dst.shape.format.number == gfx::Number::srgb ? srgb_from_linear(value) : gfx::linear_from_srgb(value);
    converted[i] = static_cast<std::byte>(std::lrint(255 * value));
  }
  Extent extent = src.box.extent;
  Blob texels(extent.width * extent.rows * extent.slices);
  Box host = TRY(linear_box(src, texels.data(), {}));
  TRY(queue.run(batch_of(copy_of(host, src.box))));
  for (size_t i = 0; i < texels.size(); ++i)
    if (i % 4 != 3) texels[i] = converted[std::to_integer<int>(texels[i])];
  return queue.run(batch_of(copy_of(dst.box, host)));
}

}  // namespace

hsa_status_t hsa_ext_image_import(hsa_agent_t agent, const void* src, size_t row_pitch, size_t slice_pitch,
                                  hsa_ext_image_t dst, const hsa_ext_image_region_t* region) {
  return entry(__func__, [&]() -> Status {
    Queue& queue = *TRY(lookup(agent))->transfers;
    Part part = TRY(part_of(dst, region));
    return queue.run(batch_of(copy_of(part.box, TRY(linear_box(part, src, {row_pitch, slice_pitch})))));
  });
}

hsa_status_t hsa_ext_image_export(hsa_agent_t agent, hsa_ext_image_t src, void* dst, size_t row_pitch,
                                  size_t slice_pitch, const hsa_ext_image_region_t* region) {
  return entry(__func__, [&]() -> Status {
    Queue& queue = *TRY(lookup(agent))->transfers;
    Part part = TRY(part_of(src, region));
    return queue.run(batch_of(copy_of(TRY(linear_box(part, dst, {row_pitch, slice_pitch})), part.box)));
  });
}

hsa_status_t hsa_ext_image_copy(hsa_agent_t agent, hsa_ext_image_t src_image, const hsa_dim3_t* src_offset,
                                hsa_ext_image_t dst_image, const hsa_dim3_t* dst_offset,
                                const hsa_dim3_t* range) {
  return entry(__func__, [&]() -> Status {
    Queue& queue = *TRY(lookup(agent))->transfers;
    Part src = TRY(part_of(src_image, src_offset, range)), dst = TRY(part_of(dst_image, dst_offset, range));
    const ImageFormat &from = src.shape.format, &to = dst.shape.format;
    if (from == to) return queue.run(batch_of(copy_of(dst.box, src.box)));
    if (from.type != to.type || linear_order(from.order) != linear_order(to.order))
      return fail(Errc::invalid_argument, "the two images' formats differ in more than sRGB");
    return copy_converting(queue, dst, src);
  });
}

hsa_status_t hsa_ext_image_clear(hsa_agent_t agent, hsa_ext_image_t image, const void* color,
                                 const hsa_ext_image_region_t* region) {
  return entry(__func__, [&]() -> Status {
    Queue& queue = *TRY(lookup(agent))->transfers;
    Part part = TRY(part_of(image, region));
    TRY(non_null(color, "the colour"));
    return queue.run(batch_of(fill_of(part.box, part.shape.format.encode(color))));
  });
}
