// The table through which the ICD loader calls Tercel. Every handle starts with its address.
#pragma once

#include <CL/cl_icd.h>

namespace tercel::cl {

extern const cl_icd_dispatch dispatch_table;

}  // namespace tercel::cl
