#include "api/cl/image/image.h"

#include "api/cl/answer.h"
#include "api/cl/image/format.h"
#include "core/image/image_descriptor.h"

namespace tercel::cl {
namespace {

Texels size_of(const cl_image_desc& desc, ImageType type) {
  switch (type) {
  case ImageType::plane: return {desc.image_width, desc.image_height, 1};
  case ImageType::volume: return {desc.image_width, desc.image_height, desc.image_depth};
  case ImageType::lines: return {desc.image_width, 1, desc.image_array_size};
  case ImageType::planes: return {desc.image_width, desc.image_height, desc.image_array_size};
  default: return {desc.image_width, 1, 1};
  }
}

template <class T>
Result<T> refusing_as(cl_int code, Result<T> result) {
  if (!result) return refuse(code, "{}", result.error().message);
  return result;
}

// An image's creation, from the checked arguments on.
struct Request {
  Result<cl_mem> allocate(void* pointer) const;
  Result<cl_mem> share(const Ref<Buffer>& parent);

  Result<ImageParts> parts(const tercel::Image& texels, Pitch host_pitch) const {
    Range descriptor = TRY(upload_descriptors(context->home, descriptor_of(texels), kind_for(*context, 0)));
    return ImageParts{format, texels, descriptor, host_pitch};
  }

  Ref<Context> context;
  std::vector<cl_mem_properties> properties;
  cl_mem_flags flags;
  cl_image_format format;
  cl_image_desc desc;
  ImageShape shape;
};

// The program's memory is never used in place, since its rows need not be aligned. Mapping keeps it in step.
Result<cl_mem> Request::allocate(void* pointer) const {
  TRY(check_host_pointer(flags, pointer));
  size_t bytes = TRY(refusing_as(CL_INVALID_IMAGE_SIZE, tercel::Image::bytes_for(context->home, shape)));
  Pitch given{desc.image_row_pitch, shape.type >= ImageType::volume ? desc.image_slice_pitch : 0};
  size_t texel = shape.format.texel_bytes();
  if (!pointer && (given.row || given.slice))
    return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "an image with no host pointer takes no pitches");
  Pitch pitch = TRY(read_pitches(given, shape.size[0] * texel, shape.size[1], CL_INVALID_IMAGE_DESCRIPTOR));
  if (pitch.row % texel || pitch.slice % pitch.row)
    return refuse(CL_INVALID_IMAGE_DESCRIPTOR,
                  "the pitches {} and {} are not whole texels of {} bytes and whole rows", pitch.row,
                  pitch.slice, texel);

  Range storage = TRY(allocate_unlisted(context->home, kind_for(*context, flags), bytes));
  tercel::Image texels = TRY(tercel::Image::over(context->home, shape, storage));
  if (pointer) {
    Box all = TRY(texels.box({}, shape.size));
    Range host = TRY(address_space().find_or_host(pointer, TRY(span_of(all.extent, pitch))));
    TRY(context->copies->run(batch_of(copy_of(all, {host, all.extent, pitch}))));
  }
  ImageParts made = TRY(parts(texels, flags & CL_MEM_USE_HOST_PTR
                                          ? pitch
                                          : TRY(read_pitches({}, shape.size[0] * texel, shape.size[1], 0))));
  return Buffer::publish(std::make_shared<Image>(desc.image_type, made, context, flags, properties, storage,
                                                 false, flags & CL_MEM_USE_HOST_PTR ? pointer : nullptr));
}

// The parent is a buffer, or an image that differs only in the order of its channels.
Result<cl_mem> Request::share(const Ref<Buffer>& parent) {
  TRY(context->check_owns(*parent, CL_INVALID_IMAGE_DESCRIPTOR));
  flags = TRY(inherit_flags(flags, parent->flags));
  Pitch pitch;
  if (parent->type == CL_MEM_OBJECT_BUFFER) {
    if (shape.type != ImageType::buffer && shape.type != ImageType::plane)
      return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "a buffer can hold only a 1D buffer image or a 2D image");
    TRY(refusing_as(CL_INVALID_IMAGE_SIZE, tercel::Image::bytes_for(context->home, shape)));
    shape.row_pitch = shape.size[0] * shape.format.texel_bytes();
    if (shape.type == ImageType::plane && desc.image_row_pitch) shape.row_pitch = desc.image_row_pitch;
    pitch = {shape.row_pitch, shape.row_pitch * shape.size[1]};
    if (size_t bytes = TRY(
            refusing_as(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, tercel::Image::bytes_for(context->home, shape)));
        bytes > parent->storage.size)
      return refuse(CL_INVALID_IMAGE_SIZE, "the image needs {} bytes, and the buffer has {}", bytes,
                    parent->storage.size);
  } else {
    const auto& source = static_cast<const Image&>(*parent);
    const ImageShape& known = source.texels.shape();
    if (shape.type != ImageType::plane || known.type != shape.type || known.size != shape.size)
      return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "an image can be made only from a 2D image of its size");
    if (known.format.type != shape.format.type || known.format.texel_bytes() != shape.format.texel_bytes())
      return refuse(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "the format differs from the parent's in more than its order");
    shape.row_pitch = known.row_pitch;
    pitch = source.host_pitch;
  }
  tercel::Image texels = TRY(refusing_as(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                                         tercel::Image::over(context->home, shape, parent->storage)));
  return Buffer::publish(
      std::make_shared<Image>(desc.image_type, TRY(parts(texels, pitch)), parent, flags, parent->storage));
}

Result<cl_mem> create(cl_context handle, const cl_mem_properties* list, cl_mem_flags flags,
                      const cl_image_format* format, const cl_image_desc* desc, void* pointer) {
  Ref<Context> context = TRY(Context::from(handle));
  auto properties = TRY(read_properties<cl_mem_properties>(list, {}, CL_INVALID_PROPERTY));
  TRY(check_memory_flags(flags));
  if (!has_images(context->home))
    return refuse(CL_INVALID_OPERATION, "{} has no images", context->home.info().arch);
  if (!desc) return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "the image's description is null");
  ImageType type = TRY(read_image_type(desc->image_type, CL_INVALID_IMAGE_DESCRIPTOR));
  ImageShape shape{type, TRY(read_image_format(format, type, flags)), size_of(*desc, type)};
  if (desc->num_mip_levels || desc->num_samples)
    return refuse(CL_INVALID_IMAGE_DESCRIPTOR, "an image has no mip levels and no samples, not {} and {}",
                  desc->num_mip_levels, desc->num_samples);
  Request request{context, properties, flags, *format, *desc, shape};
  if (!desc->buffer && type != ImageType::buffer) return request.allocate(pointer);
  Ref<Buffer> parent = TRY(Buffer::from(desc->buffer, CL_INVALID_IMAGE_DESCRIPTOR));
  if (pointer) return refuse(CL_INVALID_HOST_PTR, "an image of another memory object takes no host pointer");
  return request.share(parent);
}

}  // namespace

Result<Ref<Image>> Image::from(cl_mem handle) {
  Ref<Buffer> object = TRY(Buffer::from(handle));
  if (object->type == CL_MEM_OBJECT_BUFFER)
    return refuse(CL_INVALID_MEM_OBJECT, "{} is a buffer, not an image", static_cast<void*>(handle));
  return std::static_pointer_cast<Image>(object);
}

Status Image::check_use(const ArgumentInfo& argument) const {
  bool can_write = !(flags & CL_MEM_READ_ONLY) && texels.shape().format.kernels_can_write();
  bool writes = argument.access == "write_only" || argument.access == "read_write";
  if ((writes && !can_write) || (argument.access == "read_only" && flags & CL_MEM_WRITE_ONLY))
    return refuse(CL_INVALID_ARG_VALUE, "the image's flags {:#x} or its format do not suit a {} argument",
                  flags, argument.access);
  return {};
}

Result<Pitch> read_pitches(Pitch given, size_t width, size_t rows, cl_int code) {
  Pitch pitch{given.row ? given.row : width, given.slice};
  size_t packed = TRY(span_of({pitch.row, rows}, {pitch.row}));
  if (!pitch.slice) pitch.slice = packed;
  if (pitch.row < width || pitch.slice < packed)
    return refuse(code, "the pitches {} and {} are less than {} and {}", pitch.row, pitch.slice, width,
                  packed);
  return pitch;
}

extern "C" {

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties* properties,
                                   cl_mem_flags flags, const cl_image_format* format,
                                   const cl_image_desc* desc, void* pointer, cl_int* error) {
  return entry(__func__, error, [&] { return create(context, properties, flags, format, desc, pointer); });
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     const cl_image_desc* desc, void* pointer, cl_int* error) {
  return entry(__func__, error, [&] { return create(context, nullptr, flags, format, desc, pointer); });
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row_pitch, void* pointer, cl_int* error) {
  cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch};
  return entry(__func__, error, [&] { return create(context, nullptr, flags, format, &desc, pointer); });
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void* pointer,
                       cl_int* error) {
  cl_image_desc desc{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch};
  return entry(__func__, error, [&] { return create(context, nullptr, flags, format, &desc, pointer); });
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info query, size_t capacity, void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Image> image = TRY(Image::from(handle));
    const ImageShape& shape = image->texels.shape();
    auto size_in = [&](int axis, std::initializer_list<ImageType> types) {
      return std::ranges::count(types, shape.type) ? shape.size[axis] : 0;
    };
    Answer out{capacity, value, size};
    switch (query) {
      using enum ImageType;
    case CL_IMAGE_FORMAT: return out.put<cl_image_format>(image->format);
    case CL_IMAGE_ELEMENT_SIZE: return out.put<size_t>(shape.format.texel_bytes());
    case CL_IMAGE_ROW_PITCH: return out.put<size_t>(image->host_pitch.row);
    case CL_IMAGE_SLICE_PITCH: return out.put<size_t>(image->has_slices() ? image->host_pitch.slice : 0);
    case CL_IMAGE_WIDTH: return out.put<size_t>(shape.size[0]);
    case CL_IMAGE_HEIGHT: return out.put<size_t>(size_in(1, {plane, volume, planes}));
    case CL_IMAGE_DEPTH: return out.put<size_t>(size_in(2, {volume}));
    case CL_IMAGE_ARRAY_SIZE: return out.put<size_t>(size_in(2, {lines, planes}));
    case CL_IMAGE_BUFFER: return out.put<cl_mem>(image->parent ? image->parent->handle() : nullptr);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return out.put<cl_uint>(0);
    default: return unknown_query(query);
    }
  });
}

}  // extern "C"
}  // namespace tercel::cl
