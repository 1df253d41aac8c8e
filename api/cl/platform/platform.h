// The one platform, and the names and versions that it and its devices report.
#pragma once

#include "api/cl/object.h"

namespace tercel::cl {

inline constexpr cl_version opencl_version = CL_MAKE_VERSION(3, 0, 0);
inline constexpr const char* version_text = "OpenCL 3.0 Tercel " TERCEL_VERSION;
inline constexpr const char* profile = "FULL_PROFILE";

// Null means the default platform, which is this one.
Status check_platform(cl_platform_id handle);

// The extensions that the platform and all its devices have.
std::vector<cl_name_version> extensions();

// The optional features of OpenCL C 3.0 that all devices have.
std::vector<cl_name_version> language_features();

// The names, with a space between them.
std::string join_names(std::span<const cl_name_version> list);

}  // namespace tercel::cl
