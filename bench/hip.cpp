// HIP's module API, which is CUDA's driver API under other names.
#ifdef BENCH_CUDA
#include <cuda.h>
#define API(name) cu##name
#else
#include <hip/hip_runtime_api.h>
#define API(name) hip##name
#endif

#include <map>
#include <stdexcept>

#include "bench/runtime.h"

namespace bench {
namespace {

#ifdef BENCH_CUDA

using Module = CUmodule;
using Function = CUfunction;
using Pointer = CUdeviceptr;
constexpr auto allocate = cuMemAlloc;
constexpr auto allocate_pinned = cuMemHostAlloc;
constexpr auto launch_kernel = cuLaunchKernel;

void check(CUresult result) {
  const char* name = "an unknown error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  throw std::runtime_error(name);
}

void select_first_device() {
  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
}

#else

using Module = hipModule_t;
using Function = hipFunction_t;
using Pointer = hipDeviceptr_t;
constexpr hipError_t (*allocate)(void**, size_t) = hipMalloc;
constexpr hipError_t (*allocate_pinned)(void**, size_t, unsigned) = hipHostMalloc;
constexpr auto launch_kernel = hipModuleLaunchKernel;

void check(hipError_t result) {
  if (result != hipSuccess) throw std::runtime_error(hipGetErrorName(result));
}

void select_first_device() { check(hipSetDevice(0)); }

#endif

class Hip final : public Runtime {
 public:
  Hip() {
    check(API(Init)(0));
    select_first_device();
    check(API(ModuleLoad)(&module_, KERNEL_MODULE));
  }

  std::string device_name() override {
    std::array<char, 256> name{};
    check(API(DeviceGetName)(name.data(), name.size() - 1, 0));
    return name.data();
  }

  void upload(std::span<const std::byte> bytes) override {
    check(allocate(&buffers_.emplace_back(), bytes.size()));
    check(API(MemcpyHtoD)(buffers_.back(), const_cast<std::byte*>(bytes.data()), bytes.size()));
  }

  void download(Buffer buffer, std::span<std::byte> bytes) override {
    check(API(MemcpyDtoH)(bytes.data(), buffers_[buffer.index], bytes.size()));
  }

  std::function<void(bool)> pinned_copy(size_t size) override {
    Pointer device{};
    void* host = nullptr;
    check(allocate(&device, size));
    check(allocate_pinned(&host, size, 0));
    return [=](bool to_device) {
      check(to_device ? API(MemcpyHtoDAsync)(device, host, size, nullptr)
                      : API(MemcpyDtoHAsync)(host, device, size, nullptr));
    };
  }

  void enqueue(const Launch& launch) override {
#ifndef BENCH_CUDA
    if (call_library) return call_library(launch, nullptr, buffers_);
#endif
    Function& kernel = kernels_[launch.kernel];
    if (!kernel) check(API(ModuleGetFunction)(&kernel, module_, launch.kernel.c_str()));
    addresses_.clear();
    for (const auto& argument : launch.arguments)
      std::visit([&](const auto& value) { addresses_.push_back(const_cast<void*>(address(value))); },
                 argument);
    check(launch_kernel(kernel, launch.groups[0], launch.groups[1], 1, launch.group[0], launch.group[1], 1, 0,
                        nullptr, addresses_.data(), nullptr));
  }

  void finish() override { check(API(StreamSynchronize)(nullptr)); }

 private:
  const void* address(const Buffer& buffer) const { return &buffers_[buffer.index]; }
  static const void* address(const auto& scalar) { return &scalar; }

  Module module_ = nullptr;
  std::map<std::string, Function> kernels_;
  std::vector<Pointer> buffers_;
  std::vector<void*> addresses_;
};

}  // namespace

// The one module has every benchmark's kernels, as an application's binary would.
std::unique_ptr<Runtime> open_runtime(std::string_view /*benchmark*/) { return std::make_unique<Hip>(); }

}  // namespace bench
