#include "test/cl/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <numeric>
#include <thread>

cl_platform_id the_platform() {
  cl_platform_id platform = nullptr;
  OK(clGetPlatformIDs(1, &platform, nullptr));
  return platform;
}

std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  OK(clGetDeviceIDs(the_platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count));
  std::vector<cl_device_id> devices(count);
  OK(clGetDeviceIDs(the_platform(), CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr));
  return devices;
}

Ints counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 60'000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

std::string output_of(std::FILE* stream, const std::function<void()>& work) {
  struct Redirection {
    std::FILE* stream;
    int original = dup(fileno(stream)), file = memfd_create("output", 0);

    ~Redirection() {
      dup2(original, fileno(stream));
      close(original);
      close(file);
    }
  } redirection{stream};
  std::fflush(stream);
  dup2(redirection.file, fileno(stream));
  work();
  std::fflush(stream);
  std::string output(lseek(redirection.file, 0, SEEK_END), '\0');
  output.resize(pread(redirection.file, output.data(), output.size(), 0));
  return output;
}

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

template <class T>
T Session::own(T handle, cl_int (*release)(T)) {
  releases_.emplace_back([=] { return release(handle); });
  return handle;
}

Session::Session() {
  std::vector<cl_device_id> devices = all_devices();
  device = devices[0];
  context =
      own(make(clCreateContext, nullptr, devices.size(), devices.data(), nullptr, nullptr), clReleaseContext);
  queue = own(make(clCreateCommandQueue, context, device, 0), clReleaseCommandQueue);
}

// The context goes first, and must live on for the objects that refer to it.
Session::~Session() {
  for (const auto& release : releases_) CHECK(release() == CL_SUCCESS);
}

cl_mem Session::buffer(Ints contents, cl_mem_flags flags) {
  size_t size = contents.size() * sizeof(cl_int);
  return own(make(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, size, contents.data()),
             clReleaseMemObject);
}

cl_mem Session::sub_buffer(cl_mem parent, size_t origin, size_t size, cl_mem_flags flags) {
  cl_buffer_region region{origin, size};
  return own(make(clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region),
             clReleaseMemObject);
}

Ints Session::read(cl_mem buffer) {
  auto size = info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  Ints values(size / sizeof(cl_int));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
  return values;
}

cl_program Session::source(const std::string& code) {
  const char* string = code.c_str();
  return own(make(clCreateProgramWithSource, context, 1, &string, nullptr), clReleaseProgram);
}

cl_program Session::built(const std::string& code, const char* options) {
  cl_program program = source(code);
  cl_int result = clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
  INFO(log(program));
  OK(result);
  return program;
}

std::string Session::log(cl_program program) {
  return text(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

cl_kernel Session::kernel(cl_program program) {
  return own(make(clCreateKernel, program, "k"), clReleaseKernel);
}

cl_kernel Session::kernel(const std::string& code, const char* options) {
  return kernel(built(code, options));
}

cl_int Session::launch(cl_kernel kernel, const Sizes& global, const Sizes& local, const Sizes& offset,
                       cl_event* event) {
  return clEnqueueNDRangeKernel(queue, kernel, global.size(), offset.empty() ? nullptr : offset.data(),
                                global.data(), local.empty() ? nullptr : local.data(), 0, nullptr, event);
}

Ints Session::run(cl_kernel kernel, size_t count, const Sizes& local) {
  cl_mem out = buffer(Ints(count));
  set_arguments(kernel, out);
  OK(launch(kernel, {count}, local));
  return read(out);
}

cl_event Session::user_event() { return own(make(clCreateUserEvent, context), clReleaseEvent); }
