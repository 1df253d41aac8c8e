// A set of devices that share buffers, programs and events.
#pragma once

#include <algorithm>
#include <optional>

#include "api/cl/memory/svm_blocks.h"
#include "api/cl/platform/device.h"
#include "core/memory/staging.h"
#include "core/queue/queue.h"

namespace tercel::cl {

class Context : public Object<Context, cl_context, CL_INVALID_CONTEXT> {
 public:
  static constexpr std::string_view noun = "context";

  // Told of commands that fail after their call has returned.
  struct ErrorCallback {
    void (*function)(const char*, const void*, size_t, void*);
    void* user_data;

    void operator()(const std::string& message) const {
      if (function) function(message.c_str(), nullptr, 0, user_data);
    }
  };

  Context(DeviceList devices, std::vector<cl_context_properties> properties, ErrorCallback on_error,
          tercel::Device& home, Ref<Queue> copies)
      : devices(std::move(devices)),
        properties(std::move(properties)),
        on_error(on_error),
        home(home),
        copies(std::move(copies)),
        staging(home) {}
  ~Context() { on_destroy.run(handle()); }

  // Whether these hold for all the devices.
  bool shares_host_memory() const;
  bool reaches(const Range& range) const;

  // The most that any of the devices allows.
  uint64_t max_buffer_bytes() const;

  // Fails unless `object` belongs to this context.
  template <class T>
  Status check_owns(const T& object, cl_int code = CL_INVALID_CONTEXT) const {
    if (object.context.get() == this) return {};
    return refuse(code, "the {} {} belongs to another context", T::noun, static_cast<void*>(object.handle()));
  }

  const DeviceList devices;
  const std::vector<cl_context_properties> properties;
  const ErrorCallback on_error;
  tercel::Device& home;     // allocates the context's memory, since the others can reach what it allocates
  const Ref<Queue> copies;  // on `home`, for those that belong to no command queue
  StagingPool staging;
  SvmBlocks svm;
  DestructorCallbacks<cl_context> on_destroy;
};

// A list of names and values, with the 0 that ends it. Empty if `list` is null.
template <class T>
Result<std::vector<T>> read_properties(const T* list, std::initializer_list<T> known, cl_int code) {
  if (!list) return {};
  size_t end = 0;
  for (; list[end]; end += 2) {
    if (std::ranges::count(known, list[end]) == 0) return refuse(code, "unknown property {:#x}", list[end]);
    for (size_t earlier = 0; earlier < end; earlier += 2)
      if (list[earlier] == list[end]) return refuse(code, "property {:#x} is given twice", list[end]);
  }
  return std::vector<T>(list, list + end + 1);
}

template <class T>
std::optional<T> find_property(const std::vector<T>& properties, std::type_identity_t<T> name) {
  for (size_t i = 0; i + 1 < properties.size(); i += 2)
    if (properties[i] == name) return properties[i + 1];
  return {};
}

}  // namespace tercel::cl
