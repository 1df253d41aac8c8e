// Stack switching. A suspended fiber is its stack pointer.
#pragma once

#include <cstddef>

namespace tercel::cpu {

// Saves the caller in `*from` and resumes `to`. Unlike the library ones, it leaves the floating-point modes
// alone and ends in a return, which the processor predicts when waves meet at the same barrier.
extern "C" void tercel_switch_fiber(void** from, void* to);

// A fiber that calls `start(argument)`, which must not return. `stack_top` is aligned to 16 bytes.
void* make_fiber(std::byte* stack_top, void (*start)(void*), void* argument);

}  // namespace tercel::cpu
