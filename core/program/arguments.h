// What the values of a launch's arguments let a code generator assume. `kernarg` is as much of the segment as
// is known.
#pragma once

#include "core/program/program.h"

namespace tercel {

// Whether each pointer argument is null or lies in an allocation that no other reaches. Only machine code
// needs to be told, so it is false for the rest.
bool has_arguments_apart(const Kernel& kernel, Bytes kernarg);

// A power of two up to 16 that divides every pointer among the arguments, in structures too.
uint32_t pointer_alignment(const Kernel& kernel, Bytes kernarg);

}  // namespace tercel
