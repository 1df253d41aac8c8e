// The entry points and device queries of AMD's extensions.
#pragma once

#include "api/cl/answer.h"
#include "api/cl/platform/device.h"
#include "include/tercel/cl_amd.h"

namespace tercel::cl {

// Declines any other query.
Status describe_amd_attribute(const Device& device, cl_device_info query, Answer out);

extern "C" {
std::remove_pointer_t<clCreateSsgFileObjectAMD_fn> clCreateSsgFileObjectAMD;
std::remove_pointer_t<clGetSsgFileObjectInfoAMD_fn> clGetSsgFileObjectInfoAMD;
std::remove_pointer_t<clRetainSsgFileObjectAMD_fn> clRetainSsgFileObjectAMD;
std::remove_pointer_t<clReleaseSsgFileObjectAMD_fn> clReleaseSsgFileObjectAMD;
std::remove_pointer_t<clEnqueueReadSsgFileAMD_fn> clEnqueueReadSsgFileAMD;
std::remove_pointer_t<clEnqueueWriteSsgFileAMD_fn> clEnqueueWriteSsgFileAMD;
std::remove_pointer_t<clEnqueueCopyBufferP2PAMD_fn> clEnqueueCopyBufferP2PAMD;
std::remove_pointer_t<clCreateProgramWithAssemblyAMD_fn> clCreateProgramWithAssemblyAMD;
}

}  // namespace tercel::cl
