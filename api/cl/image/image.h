// Images. One is a memory object whose storage holds the texels in the layout that kernels need.
#pragma once

#include "api/cl/memory/memory.h"
#include "core/image/image.h"
#include "core/program/program_info.h"

namespace tercel::cl {

struct ImageParts {
  cl_image_format format;
  tercel::Image texels;
  Range descriptor;
  Pitch host_pitch;  // of the program's own memory or of the parent, and else with no gaps
};

class Image : public Buffer, public ImageParts {
 public:
  static Result<Ref<Image>> from(cl_mem handle);

  template <class... Arguments>
  Image(cl_mem_object_type image_type, ImageParts parts, Arguments&&... arguments)
      : Buffer(std::forward<Arguments>(arguments)...), ImageParts(std::move(parts)) {
    type = image_type;
  }

  // Fails unless the image suits a kernel's argument.
  Status check_use(const ArgumentInfo& argument) const;

  // The pitches of a region in the program's memory, in the way that tercel::Image::region() counts.
  Pitch region_pitch(Pitch given) const {
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? Pitch{given.slice} : given;
  }

  bool has_slices() const {
    return texels.shape().type >= ImageType::volume && type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
  }
};

// The pitches of `rows` rows of `width` bytes, where the program gives 0 for no gaps.
Result<Pitch> read_pitches(Pitch given, size_t width, size_t rows, cl_int code);

}  // namespace tercel::cl
