// What a worker needs of OpenCL, HIP or CUDA. Failures are exceptions.
#pragma once

#include <memory>

#include "bench/workload.h"

namespace bench {

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string device_name() = 0;

  // Buffers are numbered in the order of their upload.
  virtual void upload(std::span<const std::byte> bytes) = 0;
  virtual void download(Buffer buffer, std::span<std::byte> bytes) = 0;

  // Makes `size` bytes of pinned host memory and of device memory. The result starts a copy between them.
  virtual std::function<void(bool to_device)> pinned_copy(size_t size) = 0;

  virtual void enqueue(const Launch& launch) = 0;
  virtual void finish() = 0;
};

// A worker that links a definition calls this in place of each kernel. The handles are its API's.
[[gnu::weak]] void call_library(const Launch& launch, void* queue, std::span<void* const> buffers);

// Calls a function of the host with a launch's arguments.
template <class... Parameters>
void call(void (*function)(Parameters...), const Launch& launch, std::span<void* const> buffers) {
  auto next = launch.arguments.begin();
  auto take = [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_pointer_v<T>)
      return static_cast<T>(buffers[std::get<Buffer>(*next++).index]);
    else
      return std::get<T>(*next++);
  };
  std::apply(function, std::tuple<Parameters...>{take(std::type_identity<Parameters>())...});
}

// Opens the first device and loads the benchmark's kernels. Each worker links one definition.
std::unique_ptr<Runtime> open_runtime(std::string_view benchmark);

}  // namespace bench
