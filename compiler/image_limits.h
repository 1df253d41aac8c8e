// The limits on a program's image, whichever front end lays it out.
#pragma once

#include <cstdint>

namespace tercel {

inline constexpr uint64_t max_initialized_bytes = uint64_t{1} << 30;
inline constexpr uint64_t max_image_bytes = uint64_t{1} << 40;

}  // namespace tercel
