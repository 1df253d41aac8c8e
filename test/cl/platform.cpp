// The platform, devices, contexts, queues and handles.
#include <algorithm>
#include <array>
#include <ctime>
#include <thread>

#include "test/cl/support.h"

TEST_CASE("Tercel is the only platform") {
  cl_uint count = 0;
  OK(clGetPlatformIDs(0, nullptr, &count));
  CHECK(count == 1);
  cl_platform_id platform = the_platform();
  CHECK(text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Tercel");
  CHECK(text(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR) == "Tercel");
  CHECK_THAT(text(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), StartsWith("OpenCL 3.0 "));
  char small[3];
  CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof small, small, nullptr) == CL_INVALID_VALUE);
  CHECK(clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunction") == nullptr);
}

TEST_CASE("The loader finds AMD's functions with and without a platform") {
  const char* name =
      GENERATE("clCreateSsgFileObjectAMD", "clEnqueueCopyBufferP2PAMD", "clCreateProgramWithAssemblyAMD");
  void* address = clGetExtensionFunctionAddressForPlatform(the_platform(), name);
  CHECK(address);
  CHECK(clGetExtensionFunctionAddress(name) == address);
}

TEST_CASE("Every slot of the dispatch table is filled") {
  using Slots = std::array<void*, sizeof(cl_icd_dispatch) / sizeof(void*)>;
  const Slots& slots = **reinterpret_cast<const Slots**>(the_platform());
  CHECK(std::ranges::count(slots, nullptr) == 0);
}

TEST_CASE("Devices answer every query, and meet the specification's minimums") {
  cl_device_id device = all_devices()[0];
  for (cl_device_info query = CL_DEVICE_TYPE; query <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED; ++query) {
    bool reserved = query == 0x105F || (query >= 0x106A && query <= 0x106E);
    size_t size = 0;
    CAPTURE(query);
    CHECK(clGetDeviceInfo(device, query, 0, nullptr, &size) == (reserved ? CL_INVALID_VALUE : CL_SUCCESS));
  }
  CHECK(info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) >= 32768);
  CHECK(info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= 32 << 20);
  CHECK(info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) >= sizeof(cl_long16) * 8);
  CHECK(info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM) == the_platform());
}

TEST_CASE("Devices are found by type, and probes print nothing") {
  cl_device_id device = all_devices()[0], found = nullptr;
  auto type = info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE);
  for (cl_device_type wanted : {type, cl_device_type{CL_DEVICE_TYPE_DEFAULT}}) {
    OK(clGetDeviceIDs(the_platform(), wanted, 1, &found, nullptr));
    CHECK(found == device);
  }
  CHECK(clGetDeviceIDs(the_platform(), 1 << 20, 1, &found, nullptr) == CL_INVALID_DEVICE_TYPE);
  CHECK(clGetDeviceIDs(the_platform(), type, 0, &found, nullptr) == CL_INVALID_VALUE);
  std::string printed = output_of(stderr, [&] {
    CHECK(clGetDeviceIDs(the_platform(), CL_DEVICE_TYPE_CUSTOM, 1, &found, nullptr) == CL_DEVICE_NOT_FOUND);
    CHECK(clGetDeviceInfo(device, 0x7fff, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  });
  CHECK(printed.empty());
}

TEST_CASE("A context keeps its properties and ignores repeated devices") {
  auto platform = reinterpret_cast<cl_context_properties>(the_platform());
  std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM, platform, 0};
  cl_device_id devices[] = {all_devices()[0], all_devices()[0]};
  cl_context context = make(clCreateContext, properties.data(), 2, devices, nullptr, nullptr);
  CHECK(info<cl_device_id>(clGetContextInfo, context, CL_CONTEXT_DEVICES) == devices[0]);
  CHECK(info<decltype(properties)>(clGetContextInfo, context, CL_CONTEXT_PROPERTIES) == properties);
  OK(clReleaseContext(context));

  cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_PLATFORM, platform, 0};
  cl_context_properties unknown[] = {0x7fff, 1, 0};
  CHECK(failure_of(clCreateContext, twice, 1, devices, nullptr, nullptr) == CL_INVALID_PROPERTY);
  CHECK(failure_of(clCreateContext, unknown, 1, devices, nullptr, nullptr) == CL_INVALID_PROPERTY);
  CHECK(failure_of(clCreateContext, nullptr, 1, devices, nullptr, &platform) == CL_INVALID_VALUE);
}

TEST_CASE("A context lives while its queue does, and then calls its callbacks in reverse") {
  cl_context context = make(clCreateContextFromType, nullptr, CL_DEVICE_TYPE_DEFAULT, nullptr, nullptr);
  std::string calls;
  OK(clSetContextDestructorCallback(
      context, [](cl_context, void* log) { *static_cast<std::string*>(log) += "first "; }, &calls));
  OK(clSetContextDestructorCallback(
      context, [](cl_context, void* log) { *static_cast<std::string*>(log) += "second "; }, &calls));
  cl_command_queue queue = make(clCreateCommandQueue, context, all_devices()[0], 0);
  OK(clReleaseContext(context));
  CHECK(clReleaseContext(context) == CL_INVALID_CONTEXT);

  REQUIRE(info<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) == context);
  OK(clRetainContext(context));
  OK(clReleaseCommandQueue(queue));
  CHECK(info<cl_uint>(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT) == 1);
  CHECK(calls.empty());
  OK(clReleaseContext(context));
  CHECK(calls == "second first ");
}

TEST_CASE_METHOD(Session, "Queue properties are checked") {
  std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue made = make(clCreateCommandQueueWithProperties, context, device, properties.data());
  CHECK(info<cl_bitfield>(clGetCommandQueueInfo, made, CL_QUEUE_PROPERTIES) == CL_QUEUE_PROFILING_ENABLE);
  CHECK(info<decltype(properties)>(clGetCommandQueueInfo, made, CL_QUEUE_PROPERTIES_ARRAY) == properties);
  OK(clReleaseCommandQueue(made));
  CHECK(failure_of(clCreateCommandQueue, context, device, 1 << 20) == CL_INVALID_VALUE);
  CHECK(failure_of(clCreateCommandQueue, context, device,
                   CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE) ==
        CL_INVALID_QUEUE_PROPERTIES);
  CHECK(failure_of(clCreateCommandQueue, context, nullptr, 0) == CL_INVALID_DEVICE);
}

TEST_CASE_METHOD(Session, "Stale, mistyped and made-up handles are refused") {
  cl_mem stale = make(clCreateBuffer, context, 0, 64, nullptr);
  OK(clReleaseMemObject(stale));
  for (int i = 0; i < 100; ++i) buffer({i});
  CHECK_THAT(output_of(stderr, [&] { CHECK(clReleaseMemObject(stale) == CL_INVALID_MEM_OBJECT); }),
             ContainsSubstring("clReleaseMemObject") && ContainsSubstring("not a live memory object"));
  CHECK(clRetainKernel(reinterpret_cast<cl_kernel>(queue)) == CL_INVALID_KERNEL);
  CHECK(clFinish(reinterpret_cast<cl_command_queue>(context)) == CL_INVALID_COMMAND_QUEUE);
  cl_int value = 0;
  CHECK(clEnqueueReadBuffer(queue, reinterpret_cast<cl_mem>(8), CL_TRUE, 0, 4, &value, 0, nullptr, nullptr) ==
        CL_INVALID_MEM_OBJECT);
}

TEST_CASE_METHOD(Session, "Absent features answer as the specification prescribes") {
  cl_uint count = 1;
  CHECK(failure_of(clCreatePipe, context, 0, 4, 4, nullptr) == CL_INVALID_OPERATION);
  CHECK(failure_of(clCreateProgramWithIL, context, "spirv", 5) == CL_INVALID_OPERATION);
  CHECK(clGetPipeInfo(buffer({0}), CL_PIPE_PACKET_SIZE, 0, nullptr, nullptr) == CL_INVALID_MEM_OBJECT);
  cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  CHECK(clCreateSubDevices(device, equally, 0, nullptr, &count) == CL_INVALID_VALUE);
}

TEST_CASE_METHOD(Session, "A process that has gone idle uses no CPU") {
  CHECK(run(kernel("kernel void k(global int* o) { o[get_global_id(0)] = 1; }"), 4096) == Ints(4096, 1));
  CHECK(eventually([] {
    std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return std::clock() - before < CLOCKS_PER_SEC / 1000;
  }));
}

namespace {

// It is made before the library is loaded, so it is destroyed after anything static there would be.
struct LastCaller {
  cl_command_queue queue = nullptr;
  cl_mem buffer = nullptr;

  ~LastCaller() {
    if (!queue) return;
    cl_int value = 0;
    if ((reads &&
         clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, 0, nullptr, nullptr)) ||
        clFinish(queue) || clReleaseMemObject(buffer) || clReleaseCommandQueue(queue) || value != 7 * reads)
      std::abort();
  }

  bool reads = false;
} last_caller;

}  // namespace

TEST_CASE_METHOD(Session, "A static destructor can wait and release") {
  OK(clRetainMemObject(last_caller.buffer = buffer({7})));
  OK(clRetainCommandQueue(last_caller.queue = queue));
}

TEST_CASE_METHOD(Session, "A static destructor can read a buffer", "[.cpu]") {
  last_caller.reads = true;
  OK(clRetainMemObject(last_caller.buffer = buffer({7})));
  OK(clRetainCommandQueue(last_caller.queue = queue));
}

TEST_CASE_METHOD(Session, "Devices of one context share buffers, programs and events", "[.][two devices]") {
  REQUIRE(all_devices().size() == 2);
  cl_device_id second_device = all_devices()[1];
  cl_command_queue second = make(clCreateCommandQueue, context, second_device, 0);
  const std::string code = "kernel void k(global int* o, int n) { o[0] = o[0] * 10 + n; }";
  cl_kernel append = kernel(code);
  cl_mem digits = buffer({1});
  cl_event gate = user_event(), first_done = nullptr;
  set_arguments(append, digits, 2);
  OK(clEnqueueTask(second, append, 1, &gate, &first_done));
  OK(clEnqueueMigrateMemObjects(queue, 1, &digits, 0, 1, &first_done, nullptr));
  set_arguments(append, digits, 3);
  OK(launch(append, {1}));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(read(digits) == Ints{123});

  cl_program partial = source(code);
  OK(clBuildProgram(partial, 1, &second_device, nullptr, nullptr, nullptr));
  CHECK(info<cl_int>(clGetProgramBuildInfo, partial, device, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_NONE);
  cl_kernel on_second = kernel(partial);
  set_arguments(on_second, digits, 4);
  CHECK(launch(on_second, {1}) == CL_INVALID_PROGRAM_EXECUTABLE);
  OK(clEnqueueTask(second, on_second, 0, nullptr, nullptr));
  OK(clFinish(second));
  CHECK(read(digits) == Ints{1234});

  cl_program differing = source("kernel void k(T x) {}");
  OK(clBuildProgram(differing, 1, &device, "-DT=int", nullptr, nullptr));
  OK(clBuildProgram(differing, 1, &second_device, "-DT=long", nullptr, nullptr));
  CHECK(failure_of(clCreateKernel, differing, "k") == CL_INVALID_KERNEL_DEFINITION);
  OK(clReleaseEvent(first_done));
  OK(clReleaseCommandQueue(second));
}
