// The functions that programs find by name.
#include "api/cl/platform/amd.h"
#include "api/cl/platform/platform.h"

namespace tercel::cl {
namespace {

Result<void*> extension_function(const char* name) {
  if (!name) return refuse(CL_INVALID_VALUE, "the name is null");
  const std::pair<std::string_view, void*> functions[] = {
      {"clIcdGetPlatformIDsKHR", reinterpret_cast<void*>(clIcdGetPlatformIDsKHR)},
      {"clGetKernelSubGroupInfoKHR", reinterpret_cast<void*>(clGetKernelSubGroupInfo)},
      {"clCreateSsgFileObjectAMD", reinterpret_cast<void*>(clCreateSsgFileObjectAMD)},
      {"clGetSsgFileObjectInfoAMD", reinterpret_cast<void*>(clGetSsgFileObjectInfoAMD)},
      {"clRetainSsgFileObjectAMD", reinterpret_cast<void*>(clRetainSsgFileObjectAMD)},
      {"clReleaseSsgFileObjectAMD", reinterpret_cast<void*>(clReleaseSsgFileObjectAMD)},
      {"clEnqueueReadSsgFileAMD", reinterpret_cast<void*>(clEnqueueReadSsgFileAMD)},
      {"clEnqueueWriteSsgFileAMD", reinterpret_cast<void*>(clEnqueueWriteSsgFileAMD)},
      {"clEnqueueCopyBufferP2PAMD", reinterpret_cast<void*>(clEnqueueCopyBufferP2PAMD)},
      {"clCreateProgramWithAssemblyAMD", reinterpret_cast<void*>(clCreateProgramWithAssemblyAMD)},
  };
  for (auto [known, address] : functions)
    if (known == name) return address;
  return decline(CL_INVALID_VALUE, "there is no extension function '{}'", name);
}

}  // namespace

extern "C" {

void* clGetExtensionFunctionAddress(const char* name) {
  return entry(__func__, nullptr, [&] { return extension_function(name); });
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id handle, const char* name) {
  return entry(__func__, nullptr, [&]() -> Result<void*> {
    TRY(check_platform(handle));
    return extension_function(name);
  });
}

}  // extern "C"
}  // namespace tercel::cl
