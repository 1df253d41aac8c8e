// The numbers by which tracers know HIP's functions.
#pragma once

#include <cstdint>

namespace tercel::hip {

// 0 if the function has no number in this generation.
uint32_t call_id(const char* name);
uint32_t last_call_id();

}  // namespace tercel::hip
