// What the HIP kernel tests share. A kernel is a lambda, so that it stands beside what is expected of it.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <vector>

#include "../catch.h"

// Tercel overrides noinline alone, but leaves a cold function as a call.
#define NOINLINE __attribute__((noinline, cold))

// The build says which it asked for, since HIP's warpSize is right only in device code.
inline constexpr unsigned wave_size = WAVE_SIZE;

inline void require_success(hipError_t status) {
  if (status != hipSuccess) FAIL(hipGetErrorName(status));
}

template <class T>
class Buffer {
 public:
  explicit Buffer(size_t size) : Buffer(std::vector<T>(size)) {}
  explicit Buffer(const std::vector<T>& values) : size_(values.size()) {
    require_success(hipMalloc(&data_, size_ * sizeof(T)));
    require_success(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { CHECK(hipFree(data_) == hipSuccess); }

  T* data() const { return data_; }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    require_success(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t size_;
};

// Scatters the bits of an index.
__host__ __device__ inline uint32_t noise(uint32_t x) {
  x = (x + 1) * 0x9e3779b1u;
  x = (x ^ x >> 15) * 0x85ebca6bu;
  return x ^ x >> 13;
}

// A work-item's place in its group, in the order that makes up waves.
__device__ inline unsigned flat_thread() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

template <class Body>
__global__ void call_with_index(Body body) {
  body(blockIdx.x * (blockDim.x * blockDim.y * blockDim.z) + flat_thread());
}

struct Shape {
  unsigned groups;
  dim3 group;
  size_t dynamic_shared_bytes = 0;

  unsigned items() const { return groups * group.x * group.y * group.z; }
};

// Calls body(index) in each work-item, and waits.
template <class Body>
hipError_t try_launch(Shape shape, Body body) {
  call_with_index<<<shape.groups, shape.group, shape.dynamic_shared_bytes>>>(body);
  require_success(hipGetLastError());
  return hipDeviceSynchronize();
}

template <class Body>
void launch(Shape shape, Body body) {
  require_success(try_launch(shape, body));
}

template <class T, class Function>
std::vector<T> tabulate(size_t size, Function function) {
  std::vector<T> values(size);
  for (unsigned i = 0; i < size; ++i) values[i] = function(i);
  return values;
}

// Reports the first element that differs from expected(index).
template <class T, class Expected>
void check_each(const std::vector<T>& actual, Expected expected) {
  REQUIRE_FALSE(actual.empty());
  unsigned index = 0;
  while (index + 1 < actual.size() && actual[index] == T(expected(index))) ++index;
  CAPTURE(index);
  CHECK(actual[index] == T(expected(index)));
}

// body(index) on the device must equal expected(index) on the host.
template <class T = uint64_t, class Body, class Expected>
void check_kernel(Shape shape, Body body, Expected expected) {
  CAPTURE(shape.group.x, shape.group.y, shape.group.z);
  const Buffer<T> results(shape.items());
  launch(shape, [body, out = results.data()] __device__(unsigned i) { out[i] = body(i); });
  check_each(results.read(), expected);
}

// For a function of the index alone, whose reference is the host compiler's translation of it.
template <class T = uint64_t, class Body>
void check_like_host(Body body) {
  for (const Shape& shape : {Shape{4, 256}, Shape{5, 77}, Shape{20, 1}}) check_kernel<T>(shape, body, body);
}
