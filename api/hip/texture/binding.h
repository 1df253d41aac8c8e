// Texture references: structs in the host's memory, which kernels see through a variable. Binding one makes
// a texture from its settings, and copies the struct, with that texture's handle, to the variable.
#pragma once

#include <functional>
#include <optional>

#include "api/hip/texture/texture.h"

namespace tercel::hip {

using ReferenceHandle = const textureReference*;

// The program's struct, and what that has no room for.
struct Reference : textureReference {
  std::array<float, 4> border{};
  std::optional<hipResourceDesc> resource;  // if it is bound
  bool has_own_format = false;              // and does not take the resource's
  size_t offset = 0;                        // from the texture's start to the address that was bound
};

Result<Reference> read_reference(ReferenceHandle handle);

// Changes the reference and, if it is then bound, remakes its texture on the current device. After a failure
// it is as it was.
Status update(ReferenceHandle handle, const std::function<Status(Reference&)>& change);

// The struct, owned here, for a variable of a loaded module.
ReferenceHandle reference_to(const Range& variable);

}  // namespace tercel::hip
