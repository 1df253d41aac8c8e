// The entry points of AMD's extensions. Each is defined beside the standard calls that it resembles.
#pragma once

#include "api/cl/entry.h"
#include "include/tercel/cl_amd.h"

namespace tercel::cl {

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
