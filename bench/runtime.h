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

// Opens the first device and loads the benchmark's kernels. Each worker links one definition.
std::unique_ptr<Runtime> open_runtime(std::string_view benchmark);

}  // namespace bench
