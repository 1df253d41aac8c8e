// Arrays and mipmapped arrays.
#pragma once

#include "api/hip/device/context.h"
#include "api/hip/texture/channels.h"
#include "core/image/image.h"

namespace tercel::hip {

// What both kinds have. A texture keeps the image, so an array may be freed before it.
struct Storage {
  Context& context;
  Channels texel;
  Image image;
};

// Programs read the public part through the handle.
struct Array : hipArray, Storage {
  const hipMipmappedArray* parent = nullptr;  // if it is a level
};
struct MipmappedArray : hipMipmappedArray, Storage {};

Result<Ref<Array>> lookup(const hipArray* handle);
Result<Ref<MipmappedArray>> lookup(const hipMipmappedArray* handle);

// The bytes of an array from `position` on, whose x counts bytes. `extent` must not be empty.
Result<Box> locate(const Array& array, hipPos position, Extent extent);

// The size of the texels of the arrays that the sides name, which must agree, or 1 if they name none.
Result<size_t> shared_texel_bytes(const hipMemcpy3DParms::Side& dst, const hipMemcpy3DParms::Side& src);

// Frees the device's arrays. It must be idle.
void free_arrays(const Context& context);

}  // namespace tercel::hip
