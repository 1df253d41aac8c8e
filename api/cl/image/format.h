// OpenCL's names for the types and formats of images.
#pragma once

#include "api/cl/entry.h"
#include "core/image/image.h"

namespace tercel::cl {

Result<ImageType> read_image_type(cl_mem_object_type type, cl_int code);

// Fails unless kernels can use the format in an image of this type as `flags` say.
Result<ImageFormat> read_image_format(const cl_image_format* format, ImageType type, cl_mem_flags flags);

}  // namespace tercel::cl
