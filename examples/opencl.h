// The first OpenCL device, with a queue and one kernel built from source.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "check.h"

struct OpenCl {
  OpenCl(const char* source, const char* name) {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    cl_int status = 0;
    CHECK(clGetPlatformIDs(1, &platform, nullptr));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    CHECK(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    kernel = clCreateKernel(program, name, &status);
    CHECK(status);
    CHECK(clReleaseProgram(program));
  }

  ~OpenCl() {
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  cl_mem buffer(cl_mem_flags flags, size_t size, void* host) const {
    cl_int status = 0;
    cl_mem memory = clCreateBuffer(context, flags, size, host, &status);
    CHECK(status);
    return memory;
  }

  cl_context context;
  cl_command_queue queue;
  cl_kernel kernel;
};
