// What the tests of ROCm's libraries share.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cmath>
#include <vector>

#include "test/catch.h"

// HIP and every library report success as zero.
#define REQUIRE_OK(call) REQUIRE(int(call) == 0)

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t size) : DeviceArray(std::vector<T>(size)) {}
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    REQUIRE_OK(hipMalloc(&data_, size_ * sizeof(T)));
    REQUIRE_OK(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { (void)hipFree(data_); }

  T* data() const { return data_; }

  // The libraries ignore a launch that fails, so this is where it shows.
  std::vector<T> read() const {
    REQUIRE_OK(hipGetLastError());
    std::vector<T> values(size_);
    REQUIRE_OK(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t size_;
};

template <class Function>
auto tabulate(size_t size, Function function) {
  std::vector<decltype(function(0))> values(size);
  for (size_t i = 0; i < size; ++i) values[i] = function(i);
  return values;
}

// Reports the first element that differs by more than the tolerance.
template <class T>
void check_same(const std::vector<T>& actual, const std::vector<T>& expected, double tolerance = 0) {
  REQUIRE(actual.size() == expected.size());
  REQUIRE_FALSE(actual.empty());
  const auto same = [&](size_t i) {
    return tolerance == 0 ? actual[i] == expected[i]
                          : std::abs(double(actual[i]) - double(expected[i])) <= tolerance;
  };
  size_t index = 0;
  while (index + 1 < actual.size() && same(index)) ++index;
  CAPTURE(index, actual[index], expected[index]);
  CHECK(same(index));
}
