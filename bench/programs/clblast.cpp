// CLBlast's sgemm, with the parameters that it has for an unknown device.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include <stdexcept>

#include "bench/runtime.h"

namespace bench {
namespace {

cl_command_queue current_queue = nullptr;

void sgemm(cl_mem c, cl_mem a, cl_mem b, int n) {
  if (CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, a, 0, n, b, 0,
                   n, 0, c, 0, n, &current_queue, nullptr))
    throw std::runtime_error("CLBlastSgemm failed");
}

}  // namespace

void call_library(const Launch& launch, void* queue, std::span<void* const> buffers) {
  current_queue = static_cast<cl_command_queue>(queue);
  call(sgemm, launch, buffers);
}

}  // namespace bench
