// What a binary says about its kernels, in one symbol for each.
#pragma once

#include "comgr-shim/acl/binary.h"

namespace tercel::acl {

// Replaces the kernels' metadata with that of a code object.
Status describe_kernels(Contents& contents, Bytes code_object, std::string_view device);

// Drops it, and their statistics.
void forget_kernels(Contents& contents);

// The plain name of a kernel that the binary has, given that or AMD's "&__OpenCL_<name>_kernel".
Result<std::string> kernel_named(const Contents& contents, const char* name);

}  // namespace tercel::acl
