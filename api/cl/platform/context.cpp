#include "api/cl/platform/context.h"

#include "api/cl/answer.h"
#include "api/cl/platform/platform.h"

namespace tercel::cl {
namespace {

using Properties = std::vector<cl_context_properties>;

Result<Properties> read_context_properties(const cl_context_properties* list) {
  Properties properties = TRY(read_properties<cl_context_properties>(
      list, {CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC, CL_CONTEXT_OFFLINE_DEVICES_AMD},
      CL_INVALID_PROPERTY));
  if (auto named = find_property(properties, CL_CONTEXT_PLATFORM))
    TRY(check_platform(reinterpret_cast<cl_platform_id>(*named)));
  if (auto sync = find_property(properties, CL_CONTEXT_INTEROP_USER_SYNC); sync && *sync & ~CL_TRUE)
    return refuse(CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is {}, which is no cl_bool", *sync);
  return properties;
}

Result<cl_context> create(DeviceList devices, Properties properties, Context::ErrorCallback on_error) {
  // The first device with memory of its own, or else the first.
  auto shares = [](const Ref<Device>& device) { return device->info.shares_host_memory; };
  tercel::Device& home = std::ranges::min(devices, {}, shares)->core;
  Ref<Queue> copies = TRY(home.create_queue());
  return Context::publish(std::make_shared<Context>(std::move(devices), std::move(properties), on_error, home,
                                                    std::move(copies)));
}

}  // namespace

bool Context::shares_host_memory() const {
  return std::ranges::all_of(devices, [](const auto& device) { return device->info.shares_host_memory; });
}

bool Context::reaches(const Range& range) const {
  return std::ranges::all_of(devices,
                             [&](const auto& device) { return device_reaches(device->core, range); });
}

uint64_t Context::max_buffer_bytes() const {
  return std::ranges::max(devices, {}, &Device::max_buffer_bytes)->max_buffer_bytes();
}

extern "C" {

cl_context clCreateContext(const cl_context_properties* list, cl_uint count, const cl_device_id* handles,
                           void (*callback)(const char*, const void*, size_t, void*), void* user_data,
                           cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_context> {
    Properties properties = TRY(read_context_properties(list));
    TRY(check_callback(callback, user_data));
    if (!count || !handles) return refuse(CL_INVALID_VALUE, "a context needs at least one device");
    DeviceList devices;
    for (cl_device_id handle : std::span(handles, count)) {
      Ref<Device> device = TRY(Device::from(handle));
      if (!device->available && !find_property(properties, CL_CONTEXT_OFFLINE_DEVICES_AMD).value_or(0))
        return refuse(CL_DEVICE_NOT_AVAILABLE, "{} is an offline device", device->info.name);
      if (std::ranges::count(devices, device) == 0) devices.push_back(device);
    }
    return create(std::move(devices), std::move(properties), {callback, user_data});
  });
}

cl_context clCreateContextFromType(const cl_context_properties* list, cl_device_type type,
                                   void (*callback)(const char*, const void*, size_t, void*), void* user_data,
                                   cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_context> {
    Properties properties = TRY(read_context_properties(list));
    TRY(check_callback(callback, user_data));
    bool with_offline = find_property(properties, CL_CONTEXT_OFFLINE_DEVICES_AMD).value_or(0);
    DeviceList devices = TRY(devices_of_type(type, with_offline));
    return create(std::move(devices), std::move(properties), {callback, user_data});
  });
}

cl_int clRetainContext(cl_context handle) {
  return entry(__func__, [&] { return Context::retain(handle); });
}

cl_int clReleaseContext(cl_context handle) {
  return entry(__func__, [&] { return Context::release(handle); });
}

cl_int clGetContextInfo(cl_context handle, cl_context_info query, size_t capacity, void* value,
                        size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Context> context = TRY(Context::from(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_CONTEXT_REFERENCE_COUNT: return out.put<cl_uint>(context->references());
    case CL_CONTEXT_NUM_DEVICES: return out.put<cl_uint>(context->devices.size());
    case CL_CONTEXT_DEVICES: return out.put_list<cl_device_id>(handles_of(context->devices));
    case CL_CONTEXT_PROPERTIES: return out.put_list<cl_context_properties>(context->properties);
    default: return unknown_query(query);
    }
  });
}

cl_int clSetContextDestructorCallback(cl_context handle, void (*callback)(cl_context, void*),
                                      void* user_data) {
  return entry(__func__, [&]() -> Status {
    Ref<Context> context = TRY(Context::from(handle));
    return context->on_destroy.add(callback, user_data);
  });
}

}  // extern "C"
}  // namespace tercel::cl
