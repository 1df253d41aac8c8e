#include "test/compiler/support.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "core/base/environment.h"

namespace tercel::test {

Blob sample(const char* name) { return value_of(read_file(std::filesystem::path(SAMPLES) / name)); }

BuildRequest request_for(std::string source, std::vector<std::string> options, BinaryKind output) {
  return {.arch = "gfx1030",
          .output = output,
          .source = std::move(source),
          .options = std::move(options),
          .extensions = {"cl_khr_icd", "cl_khr_byte_addressable_store", "cl_khr_fp16", "cl_khr_fp64",
                         "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
                         "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
                         "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics", "__opencl_c_fp64",
                         "__opencl_c_int64"}};
}

Blob built(const BuildRequest& request) {
  BuildResult result = value_of(compiler().build(request));
  INFO(result.log);
  REQUIRE(result.outcome == BuildResult::Outcome::built);
  return result.binary;
}

std::string failure_log(const BuildRequest& request, BuildResult::Outcome outcome) {
  BuildResult result = value_of(compiler().build(request));
  INFO(result.log);
  CHECK(result.outcome == outcome);
  return result.log;
}

KernelInfo only_kernel(Bytes container, std::string_view arch) {
  ProgramInfo info = value_of(compiler().describe({container, arch}));
  REQUIRE(info.kernels.size() == 1);
  return info.kernels[0];
}

bool has_hidden(const KernelInfo& kernel, std::string_view kind) {
  return std::ranges::count(kernel.hidden_arguments, kind, &ArgumentInfo::kind) == 1;
}

int answer_of(const std::vector<Blob>& binaries) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  REQUIRE(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS);
  REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);

  cl_int error = CL_SUCCESS;
  std::vector<cl_program> programs;
  for (const Blob& binary : binaries) {
    size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    programs.push_back(clCreateProgramWithBinary(context, 1, &device, &size, &data, nullptr, &error));
    REQUIRE(error == CL_SUCCESS);
  }
  if (programs.size() == 1)
    error = clBuildProgram(programs[0], 0, nullptr, "", nullptr, nullptr);
  else
    programs.push_back(
        clLinkProgram(context, 0, nullptr, "", programs.size(), programs.data(), nullptr, nullptr, &error));
  REQUIRE(error == CL_SUCCESS);

  int answer = 0;
  size_t one = 1;
  cl_kernel kernel = clCreateKernel(programs.back(), "answer", nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof answer, &answer, nullptr);
  REQUIRE(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)) == CL_SUCCESS);
  REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr) == CL_SUCCESS);
  REQUIRE(clEnqueueReadBuffer(queue, buffer, true, 0, sizeof answer, &answer, 0, nullptr, nullptr) ==
          CL_SUCCESS);

  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseKernel(kernel);
  for (cl_program program : programs) clReleaseProgram(program);
  clReleaseContext(context);
  return answer;
}

}  // namespace tercel::test
