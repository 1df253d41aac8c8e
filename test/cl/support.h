// What the OpenCL tests share. They call the system's ICD loader.
#pragma once

#include <CL/cl_icd.h>

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "test/catch.h"

#define OK(...) REQUIRE((__VA_ARGS__) == CL_SUCCESS)

using Ints = std::vector<cl_int>;
using Sizes = std::vector<size_t>;

cl_platform_id the_platform();
std::vector<cl_device_id> all_devices();

// 0, 1, 2…
Ints counting(size_t count);

// Polls for what another thread will bring about. False only after a wait that amounts to a hang.
bool eventually(const std::function<bool()>& condition);

// What `work` writes to the stream.
std::string output_of(std::FILE* stream, const std::function<void()>& work);

// The answer to a clGet…Info query, which must have exactly the size of T.
template <class T, class Query, class... Keys>
T info(Query query, Keys... keys) {
  T value{};
  size_t size = 0;
  OK(query(keys..., sizeof(T), static_cast<void*>(&value), &size));
  REQUIRE(size == sizeof(T));
  return value;
}

template <class Query, class... Keys>
std::string text(Query query, Keys... keys) {
  size_t size = 0;
  OK(query(keys..., 0, nullptr, &size));
  std::string value(size, '?');
  OK(query(keys..., size, value.data(), nullptr));
  REQUIRE(value.find('\0') == size - 1);
  return value.substr(0, size - 1);
}

// The code of a call that makes an object and must fail.
template <class Create, class... Arguments>
cl_int failure_of(Create create, Arguments... arguments) {
  cl_int error = CL_SUCCESS;
  CHECK(create(arguments..., &error) == nullptr);
  return error;
}

template <class Create, class... Arguments>
auto make(Create create, Arguments... arguments) {
  cl_int error = CL_INVALID_VALUE;
  auto made = create(arguments..., &error);
  OK(error);
  return made;
}

template <class... Arguments>
void set_arguments(cl_kernel kernel, Arguments... arguments) {
  cl_uint index = 0;
  Ints codes{clSetKernelArg(kernel, index++, sizeof(Arguments), static_cast<void*>(&arguments))...};
  REQUIRE(codes == Ints(index, CL_SUCCESS));
}

cl_int status_of(cl_event event);

// A context of all devices, and a queue on the first. What its methods make is released with it.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  ~Session();

  cl_mem buffer(Ints contents, cl_mem_flags flags = 0);
  cl_mem sub_buffer(cl_mem parent, size_t origin, size_t size, cl_mem_flags flags = 0);
  Ints read(cl_mem buffer);

  cl_program source(const std::string& code);
  cl_program built(const std::string& code, const char* options = nullptr);
  std::string log(cl_program program);
  // The program's kernel named k.
  cl_kernel kernel(cl_program program);
  cl_kernel kernel(const std::string& code, const char* options = nullptr);

  // An empty `local` or `offset` is passed as null.
  cl_int launch(cl_kernel kernel, const Sizes& global, const Sizes& local = {}, const Sizes& offset = {},
                cl_event* event = nullptr);
  // Runs a kernel whose first argument is a buffer of `count` zeros, with a work-item for each.
  Ints run(cl_kernel kernel, size_t count, const Sizes& local = {});

  cl_event user_event();

  cl_device_id device;
  cl_context context;
  cl_command_queue queue;

 private:
  template <class T>
  T own(T handle, cl_int (*release)(T));

  std::vector<std::function<cl_int()>> releases_;
};
