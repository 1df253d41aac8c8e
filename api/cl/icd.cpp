// The table through which the ICD loader calls Tercel. Every handle starts with its address.
#include "api/cl/absent.h"
#include "api/cl/object.h"

namespace tercel::cl {

const cl_icd_dispatch dispatch_table = [] {
  cl_icd_dispatch table{};
  table.clGetPlatformIDs = clGetPlatformIDs;
  table.clGetPlatformInfo = clGetPlatformInfo;
  table.clGetDeviceIDs = clGetDeviceIDs;
  table.clGetDeviceInfo = clGetDeviceInfo;
  table.clCreateContext = clCreateContext;
  table.clCreateContextFromType = clCreateContextFromType;
  table.clRetainContext = clRetainContext;
  table.clReleaseContext = clReleaseContext;
  table.clGetContextInfo = clGetContextInfo;
  table.clCreateCommandQueue = clCreateCommandQueue;
  table.clRetainCommandQueue = clRetainCommandQueue;
  table.clReleaseCommandQueue = clReleaseCommandQueue;
  table.clGetCommandQueueInfo = clGetCommandQueueInfo;
  table.clSetCommandQueueProperty = clSetCommandQueueProperty;
  table.clCreateBuffer = clCreateBuffer;
  table.clRetainMemObject = clRetainMemObject;
  table.clReleaseMemObject = clReleaseMemObject;
  table.clGetMemObjectInfo = clGetMemObjectInfo;
  table.clCreateProgramWithSource = clCreateProgramWithSource;
  table.clCreateProgramWithBinary = clCreateProgramWithBinary;
  table.clRetainProgram = clRetainProgram;
  table.clReleaseProgram = clReleaseProgram;
  table.clBuildProgram = clBuildProgram;
  table.clUnloadCompiler = clUnloadCompiler;
  table.clGetProgramInfo = clGetProgramInfo;
  table.clGetProgramBuildInfo = clGetProgramBuildInfo;
  table.clCreateKernel = clCreateKernel;
  table.clCreateKernelsInProgram = clCreateKernelsInProgram;
  table.clRetainKernel = clRetainKernel;
  table.clReleaseKernel = clReleaseKernel;
  table.clSetKernelArg = clSetKernelArg;
  table.clGetKernelInfo = clGetKernelInfo;
  table.clGetKernelWorkGroupInfo = clGetKernelWorkGroupInfo;
  table.clWaitForEvents = clWaitForEvents;
  table.clGetEventInfo = clGetEventInfo;
  table.clRetainEvent = clRetainEvent;
  table.clReleaseEvent = clReleaseEvent;
  table.clGetEventProfilingInfo = clGetEventProfilingInfo;
  table.clFlush = clFlush;
  table.clFinish = clFinish;
  table.clEnqueueReadBuffer = clEnqueueReadBuffer;
  table.clEnqueueWriteBuffer = clEnqueueWriteBuffer;
  table.clEnqueueCopyBuffer = clEnqueueCopyBuffer;
  table.clEnqueueMapBuffer = clEnqueueMapBuffer;
  table.clEnqueueUnmapMemObject = clEnqueueUnmapMemObject;
  table.clEnqueueNDRangeKernel = clEnqueueNDRangeKernel;
  table.clEnqueueTask = clEnqueueTask;
  table.clEnqueueMarker = clEnqueueMarker;
  table.clEnqueueWaitForEvents = clEnqueueWaitForEvents;
  table.clEnqueueBarrier = clEnqueueBarrier;
  table.clGetExtensionFunctionAddress = clGetExtensionFunctionAddress;
  table.clSetEventCallback = clSetEventCallback;
  table.clCreateSubBuffer = clCreateSubBuffer;
  table.clSetMemObjectDestructorCallback = clSetMemObjectDestructorCallback;
  table.clCreateUserEvent = clCreateUserEvent;
  table.clSetUserEventStatus = clSetUserEventStatus;
  table.clEnqueueReadBufferRect = clEnqueueReadBufferRect;
  table.clEnqueueWriteBufferRect = clEnqueueWriteBufferRect;
  table.clEnqueueCopyBufferRect = clEnqueueCopyBufferRect;
  table.clRetainDevice = clRetainDevice;
  table.clReleaseDevice = clReleaseDevice;
  table.clCompileProgram = clCompileProgram;
  table.clLinkProgram = clLinkProgram;
  table.clUnloadPlatformCompiler = clUnloadPlatformCompiler;
  table.clGetKernelArgInfo = clGetKernelArgInfo;
  table.clEnqueueFillBuffer = clEnqueueFillBuffer;
  table.clEnqueueMigrateMemObjects = clEnqueueMigrateMemObjects;
  table.clEnqueueMarkerWithWaitList = clEnqueueMarkerWithWaitList;
  table.clEnqueueBarrierWithWaitList = clEnqueueBarrierWithWaitList;
  table.clGetExtensionFunctionAddressForPlatform = clGetExtensionFunctionAddressForPlatform;
  table.clCreateCommandQueueWithProperties = clCreateCommandQueueWithProperties;
  table.clCloneKernel = clCloneKernel;
  table.clGetDeviceAndHostTimer = clGetDeviceAndHostTimer;
  table.clGetHostTimer = clGetHostTimer;
  table.clCreateBufferWithProperties = clCreateBufferWithProperties;
  table.clSetContextDestructorCallback = clSetContextDestructorCallback;
  table.clRetainDeviceEXT = clRetainDevice;
  table.clReleaseDeviceEXT = clReleaseDevice;
  add_absent_features(table);
  return table;
}();

}  // namespace tercel::cl
