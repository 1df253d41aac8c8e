// Commands on images: read, write, copy, fill and map.

#include "api/cl/memory/transfer.h"
#include "api/cl/image/image.h"

namespace tercel::cl {
namespace {

// The texels of an image that a command names.
struct Part {
  Ref<Image> image;
  Box box;
};

Result<Part> use_part(Submission& submission, cl_mem handle, const size_t* origin, const size_t* region) {
  Ref<Image> image = TRY(Image::from(handle));
  TRY(submission.use(handle));
  if (!origin || !region) return refuse(CL_INVALID_VALUE, "an origin or the region is null");
  return Part{
      image, TRY(image->texels.region({origin[0], origin[1], origin[2]}, {region[0], region[1], region[2]}))};
}

// `access` is CL_MAP_READ or CL_MAP_WRITE: what the host does to the image.
Result<Box> host_box(const Part& part, cl_map_flags access, const void* pointer, Pitch given) {
  if (!pointer) return refuse(CL_INVALID_VALUE, "the host pointer is null");
  Extent extent = part.box.extent;
  size_t rows = part.image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : extent.rows;
  if (!part.image->has_slices()) given.slice = 0;
  Pitch pitch = part.image->region_pitch(TRY(read_pitches(given, extent.width, rows, CL_INVALID_VALUE)));
  TRY(part.image->check_host_access(access));
  return Box{TRY(address_space().find_or_host(pointer, TRY(span_of(extent, pitch)))), extent, pitch};
}

Pitch packed(Extent extent) { return {extent.width, extent.width * extent.rows}; }

Result<Box> buffer_box(Submission& submission, cl_mem handle, size_t offset, Extent extent) {
  Range bytes = TRY(TRY(submission.use(handle))->part(offset, extent.width * extent.rows * extent.slices));
  return Box{bytes, extent, packed(extent)};
}

Status add_copy(Submission& submission, const Box& dst, const Box& src) {
  Copy copy = copy_of(dst, src);
  if (overlaps(copy)) return refuse(CL_MEM_COPY_OVERLAP, "the source overlaps the destination");
  submission.add(std::move(copy));
  return {};
}

// Where the host sees the part: in the program's own memory, in place, or in a copy.
Result<Box> host_view(const Part& part, const size_t* origin) {
  const Image& image = *part.image;
  Extent extent = part.box.extent;
  if (image.host_pointer) {
    Pitch pitch = image.region_pitch(image.host_pitch);
    size_t offset = origin[0] * image.texels.shape().format.texel_bytes() + origin[1] * pitch.row +
                    origin[2] * pitch.slice;
    return Box{Range::host(image.host_pointer + offset, TRY(span_of(extent, pitch))), extent, pitch};
  }
  if (host_reaches(part.box.range)) return part.box;
  return Box{TRY(image.context->staging.take(extent.width * extent.rows * extent.slices)), extent,
             packed(extent)};
}

}  // namespace

extern "C" {

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                          const size_t* region, size_t row_pitch, size_t slice_pitch, void* pointer,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Part part = TRY(use_part(submission, handle, origin, region));
    submission.add(copy_of(TRY(host_box(part, CL_MAP_READ, pointer, {row_pitch, slice_pitch})), part.box));
    return submission.submit(CL_COMMAND_READ_IMAGE, event, blocking);
  });
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                           const size_t* region, size_t row_pitch, size_t slice_pitch, const void* pointer,
                           cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Part part = TRY(use_part(submission, handle, origin, region));
    submission.add(copy_of(part.box, TRY(host_box(part, CL_MAP_WRITE, pointer, {row_pitch, slice_pitch}))));
    return submission.submit(CL_COMMAND_WRITE_IMAGE, event, blocking);
  });
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem src_handle, cl_mem dst_handle,
                          const size_t* src_origin, const size_t* dst_origin, const size_t* region,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Part src = TRY(use_part(submission, src_handle, src_origin, region));
    Part dst = TRY(use_part(submission, dst_handle, dst_origin, region));
    if (src.image->texels.shape().format != dst.image->texels.shape().format)
      return refuse(CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats");
    TRY(add_copy(submission, dst.box, src.box));
    return submission.submit(CL_COMMAND_COPY_IMAGE, event);
  });
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t* origin,
                                  const size_t* region, size_t offset, cl_uint wait_count,
                                  const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Box texels = TRY(use_part(submission, image, origin, region)).box;
    TRY(add_copy(submission, TRY(buffer_box(submission, buffer, offset, texels.extent)), texels));
    return submission.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, event);
  });
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                  const size_t* origin, const size_t* region, cl_uint wait_count,
                                  const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Box texels = TRY(use_part(submission, image, origin, region)).box;
    TRY(add_copy(submission, texels, TRY(buffer_box(submission, buffer, offset, texels.extent))));
    return submission.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, event);
  });
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem handle, const void* color, const size_t* origin,
                          const size_t* region, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Part part = TRY(use_part(submission, handle, origin, region));
    if (!color) return refuse(CL_INVALID_VALUE, "the colour is null");
    submission.add(fill_of(part.box, part.image->texels.shape().format.encode(color)));
    return submission.submit(CL_COMMAND_FILL_IMAGE, event);
  });
}

void* clEnqueueMapImage(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                        const size_t* origin, const size_t* region, size_t* row_pitch, size_t* slice_pitch,
                        cl_uint wait_count, const cl_event* waits, cl_event* event, cl_int* error) {
  return entry(__func__, error, [&]() -> Result<void*> {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    Part part = TRY(use_part(submission, handle, origin, region));
    Image& image = *part.image;
    if (!row_pitch || (!slice_pitch && image.has_slices()))
      return refuse(CL_INVALID_VALUE, "there is nowhere to put the mapping's pitches");
    TRY(check_mapping(flags, part.box.range.size));
    Box host = TRY(host_view(part, origin));
    TRY(submit_mapping(submission, image, flags, copy_of(host, part.box), CL_COMMAND_MAP_IMAGE, event,
                       blocking));
    bool rows_are_layers = image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    *row_pitch = rows_are_layers && image.host_pointer ? image.host_pitch.row : host.pitch.row;
    if (slice_pitch)
      *slice_pitch = rows_are_layers ? host.pitch.row : image.has_slices() ? host.pitch.slice : 0;
    return host.range.data;
  });
}

}  // extern "C"
}  // namespace tercel::cl
