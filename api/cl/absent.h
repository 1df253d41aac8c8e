// The calls of the optional features that Tercel lacks.
#pragma once

#include "api/cl/entry.h"

namespace tercel::cl {

// Each answers as the specification prescribes for an absent feature.
void add_absent_features(cl_icd_dispatch& table);

}  // namespace tercel::cl
