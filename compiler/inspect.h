// What `tercel inspect` and `tercel run` ask about a container.
#pragma once

#include "core/program/compiler.h"

namespace tercel {

Result<std::vector<std::string>> list_targets(Bytes container);
Result<std::vector<KernelReport>> inspect_kernels(const InspectRequest& request);

}  // namespace tercel
