#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/core.h>

#include <CL/opencl.hpp>
#include <fstream>
#include <map>
#include <sstream>

#include "bench/runtime.h"

namespace bench {
namespace {

std::string read_source(const std::string& name) {
  const std::string path = fmt::format("{}/{}", KERNEL_FOLDER, name);
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  return text.str();
}

class OpenCl final : public Runtime {
 public:
  // One string with no #include, so that every runtime can cache it.
  explicit OpenCl(std::string_view benchmark) {
    if (call_library) return;
    program_ = {context_, read_source("dialect.h") + read_source(std::string(benchmark) + ".cl")};
    try {
      program_.build();
    } catch (const cl::BuildError& error) {
      throw std::runtime_error(error.getBuildLog().at(0).second);
    }
  }

  std::string device_name() override {
    const auto device = queue_.getInfo<CL_QUEUE_DEVICE>();
    return device.getInfo<CL_DEVICE_NAME>() + ", driver " + device.getInfo<CL_DRIVER_VERSION>() + ", " +
           std::to_string(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) + " compute units";
  }

  void upload(std::span<const std::byte> bytes) override {
    handles_.push_back(buffers_.emplace_back(context_, CL_MEM_READ_WRITE, bytes.size())());
    queue_.enqueueWriteBuffer(buffers_.back(), CL_TRUE, 0, bytes.size(), bytes.data());
  }

  void download(Buffer buffer, std::span<std::byte> bytes) override {
    queue_.enqueueReadBuffer(buffers_[buffer.index], CL_TRUE, 0, bytes.size(), bytes.data());
  }

  std::function<void(bool)> pinned_copy(size_t size) override {
    const cl::Buffer device(context_, CL_MEM_READ_WRITE, size), pinned(context_, CL_MEM_ALLOC_HOST_PTR, size);
    void* host = queue_.enqueueMapBuffer(pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
    return [this, device, pinned, host, size](bool to_device) {
      to_device ? queue_.enqueueWriteBuffer(device, CL_FALSE, 0, size, host)
                : queue_.enqueueReadBuffer(device, CL_FALSE, 0, size, host);
    };
  }

  void enqueue(const Launch& launch) override {
    if (call_library) return call_library(launch, queue_(), handles_);
    cl::Kernel& kernel = kernels_.try_emplace(launch.kernel, program_, launch.kernel.c_str()).first->second;
    for (cl_uint i = 0; i < launch.arguments.size(); ++i)
      std::visit([&](auto argument) { kernel.setArg(i, value(argument)); }, launch.arguments[i]);
    const auto [width, height] = launch.group;
    const size_t x = launch.groups[0] * width, y = launch.groups[1] * height;
    if (y == 1)
      queue_.enqueueNDRangeKernel(kernel, cl::NullRange, {x}, {width});
    else
      queue_.enqueueNDRangeKernel(kernel, cl::NullRange, {x, y}, {width, height});
  }

  void finish() override { queue_.finish(); }

 private:
  const cl::Buffer& value(Buffer buffer) const { return buffers_[buffer.index]; }
  template <class T>
  static T value(T scalar) {
    return scalar;
  }

  cl::Context context_{CL_DEVICE_TYPE_DEFAULT};
  cl::CommandQueue queue_{context_};
  cl::Program program_;
  std::map<std::string, cl::Kernel> kernels_;
  std::vector<cl::Buffer> buffers_;
  std::vector<void*> handles_;
};

}  // namespace

std::unique_ptr<Runtime> open_runtime(std::string_view benchmark) {
  return std::make_unique<OpenCl>(benchmark);
}

}  // namespace bench
