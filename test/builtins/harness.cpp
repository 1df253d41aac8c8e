#include "harness.h"

#include <fmt/core.h>

#include "test/catch.h"

namespace {

struct Session {
  Session() {
    cl_platform_id platform = nullptr;
    REQUIRE(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS);
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    REQUIRE(queue != nullptr);
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

const Session& session() {
  static const Session instance;
  return instance;
}

std::string kernels_for(std::string source, const std::vector<std::string>& expressions) {
  for (size_t i = 0; i < expressions.size(); ++i) {
    source += fmt::format(R"(
      kernel void k{}(global Out* out, global In* all_a, global In* all_b, global In* all_c) {{
        size_t i = get_global_id(0);
        In a = all_a[i], b = all_b[i], c = all_c[i];
        out[i] = {};
      }})",
                          i, expressions[i]);
  }
  return source;
}

}  // namespace

Program::Program(const std::string& source, const std::string& options)
    : program_(nullptr, clReleaseProgram) {
  const char* lines[] = {"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n", source.c_str()};
  program_.reset(clCreateProgramWithSource(session().context, 2, lines, nullptr, nullptr));
  if (clBuildProgram(program_.get(), 0, nullptr, options.c_str(), nullptr, nullptr) == CL_SUCCESS) return;
  std::vector<char> log(1 << 20);
  clGetProgramBuildInfo(program_.get(), session().device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                        nullptr);
  FAIL(log.data());
}

void Program::run(const std::string& kernel, size_t items,
                  const std::vector<std::span<std::byte>>& arguments) const {
  cl_kernel handle = clCreateKernel(program_.get(), kernel.c_str(), nullptr);
  std::vector<cl_mem> buffers;
  for (std::span<std::byte> bytes : arguments) {
    cl_mem buffer =
        clCreateBuffer(session().context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), nullptr);
    REQUIRE(clSetKernelArg(handle, buffers.size(), sizeof(cl_mem), &buffer) == CL_SUCCESS);
    buffers.push_back(buffer);
  }
  cl_command_queue queue = session().queue;
  REQUIRE(clEnqueueNDRangeKernel(queue, handle, 1, nullptr, &items, nullptr, 0, nullptr, nullptr) ==
          CL_SUCCESS);
  REQUIRE(clFinish(queue) == CL_SUCCESS);
  for (size_t i = 0; i < buffers.size(); ++i) {
    REQUIRE(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, arguments[i].size(), arguments[i].data(), 0,
                                nullptr, nullptr) == CL_SUCCESS);
    clReleaseMemObject(buffers[i]);
  }
  clReleaseKernel(handle);
}

Expressions::Expressions(const std::string& prelude, const std::vector<std::string>& expressions,
                         const std::string& options)
    : program_(kernels_for(prelude, expressions), options) {}
