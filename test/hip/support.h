// What the HIP tests share. They run with two devices, both of the kind that the suite was given.
#pragma once

#include <hip/hip_runtime_api.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "test/catch.h"

#define OK(...) REQUIRE((__VA_ARGS__) == hipSuccess)

template <>
struct Catch::StringMaker<hipError_t> {
  static std::string convert(hipError_t code) { return hipGetErrorName(code); }
};

// Device memory that lasts for a scope.
class DeviceInts {
 public:
  explicit DeviceInts(const std::vector<int>& values);
  explicit DeviceInts(size_t count) : DeviceInts(std::vector<int>(count)) {}
  DeviceInts(const DeviceInts&) = delete;
  ~DeviceInts() { (void)hipFree(data); }

  std::vector<int> read() const;

  int* data = nullptr;
  size_t bytes;
};

class TestStream {
 public:
  explicit TestStream(unsigned flags = hipStreamDefault) { OK(hipStreamCreateWithFlags(&handle_, flags)); }
  TestStream(const TestStream&) = delete;
  ~TestStream() { (void)hipStreamDestroy(handle_); }
  operator hipStream_t() const { return handle_; }

 private:
  hipStream_t handle_ = nullptr;
};

class TestEvent {
 public:
  explicit TestEvent(unsigned flags = hipEventDefault) { OK(hipEventCreateWithFlags(&handle_, flags)); }
  TestEvent(const TestEvent&) = delete;
  ~TestEvent() { (void)hipEventDestroy(handle_); }
  operator hipEvent_t() const { return handle_; }

 private:
  hipEvent_t handle_ = nullptr;
};

// Holds a stream until it is opened or goes out of scope.
class Gate {
 public:
  explicit Gate(hipStream_t stream);
  Gate(const Gate&) = delete;
  ~Gate() { open(); }
  void open();

 private:
  std::shared_ptr<std::atomic<bool>> open_ = std::make_shared<std::atomic<bool>>(false);
};

// Makes device 1 current for a scope.
struct OnSecondDevice {
  OnSecondDevice() { OK(hipSetDevice(1)); }
  ~OnSecondDevice() { (void)hipSetDevice(0); }
};

// Runs `work` when the stream gets there.
hipError_t call_on(hipStream_t stream, std::function<void()> work);

// 0, 1, 2 and so on.
std::vector<int> counting(size_t count);

// What `work` writes to standard error.
std::string messages_of(const std::function<void()>& work);

std::string contents_of(const char* path);
