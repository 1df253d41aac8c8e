// Copies between linear and pitched memory.
#pragma once

#include "api/hip/memory/transfer.h"

namespace tercel::hip {

Status copy(const Corner& dst, const Corner& src, Extent extent, CopyKind kind, Order order);

// One side of a copy as the driver calls describe it.
struct TypedSide {
  MemoryType type;
  const void *host, *device, *array;
  size_t pitch, height;
  hipPos position;
};

Status copy(const TypedSide& dst, const TypedSide& src, Extent extent, Order order);
Status copy_described(const hipMemcpy3DParms* description, Order order);

// Takes a HIP_MEMCPY3D in the generation's layout.
Status copy_3d(const void* description, Order order);

}  // namespace tercel::hip
