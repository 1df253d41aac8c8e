// The options of a request that several steps read.
#pragma once

#include "core/program/toolchain.h"

namespace tercel::steps {

bool has_option(const StepRequest& request, std::string_view option);

// By -mcode-object-version, or 0.
Result<unsigned> code_object_version(const StepRequest& request);

}  // namespace tercel::steps
