#include "api/cl/absent.h"

#include "api/cl/program/program.h"
#include "api/cl/queue/queue.h"

namespace tercel::cl {
namespace {

struct Feature {
  std::string_view name;
  cl_int code = CL_INVALID_OPERATION;
};

constexpr Feature pipes{"pipes"};
constexpr Feature pipe_objects{"pipes", CL_INVALID_MEM_OBJECT};
constexpr Feature intermediate_languages{"intermediate languages"};
constexpr Feature program_destructors{"program release callbacks"};
constexpr Feature built_in_kernels{"built-in kernels", CL_INVALID_VALUE};
constexpr Feature native_kernels{"native kernels"};
constexpr Feature device_queues{"on-device queues"};
constexpr Feature sub_devices{"sub-devices", CL_INVALID_VALUE};
constexpr Feature graphics{"objects of graphics APIs"};

Status check_handle(cl_device_id handle) { return Device::check(handle); }
Status check_handle(cl_context handle) { return Context::check(handle); }
Status check_handle(cl_command_queue handle) { return CommandQueue::check(handle); }
Status check_handle(cl_program handle) { return Program::check(handle); }
Status check_handle(const void*) { return {}; }

// Takes its signature from the slot that it fills. A call that returns a pointer has its code's place last.
template <const Feature& feature, class Returned, class First, class... Rest>
Returned absent(First first, [[maybe_unused]] Rest... rest) {
  cl_int code = entry("OpenCL", [&]() -> Status {
    TRY(check_handle(first));
    return refuse(feature.code, "{} are not supported", feature.name);
  });
  if constexpr (std::is_same_v<Returned, cl_int>) {
    return code;
  } else {
    [[maybe_unused]] auto last = std::get<sizeof...(rest)>(std::tuple(first, rest...));
    if constexpr (std::is_same_v<decltype(last), cl_int*>)
      if (last) *last = code;
    return Returned();
  }
}

}  // namespace

void add_absent_features(cl_icd_dispatch& table) {
  table.clCreatePipe = absent<pipes>;
  table.clGetPipeInfo = absent<pipe_objects>;
  table.clCreateProgramWithIL = absent<intermediate_languages>;
  table.clSetProgramSpecializationConstant = absent<intermediate_languages>;
  table.clSetProgramReleaseCallback = absent<program_destructors>;
  table.clCreateProgramWithBuiltInKernels = absent<built_in_kernels>;
  table.clEnqueueNativeKernel = absent<native_kernels>;
  table.clSetDefaultDeviceCommandQueue = absent<device_queues>;
  table.clCreateSubDevices = absent<sub_devices>;
  table.clCreateSubDevicesEXT = absent<sub_devices>;
  table.clCreateFromGLBuffer = absent<graphics>;
  table.clCreateFromGLTexture2D = absent<graphics>;
  table.clCreateFromGLTexture3D = absent<graphics>;
  table.clCreateFromGLRenderbuffer = absent<graphics>;
  table.clGetGLObjectInfo = absent<graphics>;
  table.clGetGLTextureInfo = absent<graphics>;
  table.clEnqueueAcquireGLObjects = absent<graphics>;
  table.clEnqueueReleaseGLObjects = absent<graphics>;
  table.clGetGLContextInfoKHR = absent<graphics>;
  table.clCreateEventFromGLsyncKHR = absent<graphics>;
  table.clCreateFromGLTexture = absent<graphics>;
  table.clCreateFromEGLImageKHR = absent<graphics>;
  table.clEnqueueAcquireEGLObjectsKHR = absent<graphics>;
  table.clEnqueueReleaseEGLObjectsKHR = absent<graphics>;
  table.clCreateEventFromEGLSyncKHR = absent<graphics>;

  // Direct3D's slots have no types on Linux.
  for (void** slot : {&table.clCreateFromD3D10BufferKHR, &table.clCreateFromD3D10Texture2DKHR,
                      &table.clCreateFromD3D10Texture3DKHR, &table.clCreateFromD3D11BufferKHR,
                      &table.clCreateFromD3D11Texture2DKHR, &table.clCreateFromD3D11Texture3DKHR,
                      &table.clCreateFromDX9MediaSurfaceKHR})
    *slot = reinterpret_cast<void*>(absent<graphics, cl_mem, void*>);
  for (void** slot : {&table.clGetDeviceIDsFromD3D10KHR, &table.clEnqueueAcquireD3D10ObjectsKHR,
                      &table.clEnqueueReleaseD3D10ObjectsKHR, &table.clGetDeviceIDsFromD3D11KHR,
                      &table.clEnqueueAcquireD3D11ObjectsKHR, &table.clEnqueueReleaseD3D11ObjectsKHR,
                      &table.clGetDeviceIDsFromDX9MediaAdapterKHR, &table.clEnqueueAcquireDX9MediaSurfacesKHR,
                      &table.clEnqueueReleaseDX9MediaSurfacesKHR})
    *slot = reinterpret_cast<void*>(absent<graphics, cl_int, void*>);
}

}  // namespace tercel::cl
