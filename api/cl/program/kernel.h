// A kernel of a program, and the arguments set for it.
#pragma once

#include "api/cl/memory/memory.h"
#include "api/cl/program/program.h"

namespace tercel::cl {

// As OpenCL has it, one thread at a time may set a kernel's arguments, and any number may launch it.
class Kernel : public Object<Kernel, cl_kernel, CL_INVALID_KERNEL> {
 public:
  static constexpr std::string_view noun = "kernel";

  struct Argument {
    enum class Kind { value, buffer, local, image, sampler, other };

    Kind kind;
    bool is_set = false;
    // The object that it names, if any. A kernel does not keep that alive; only a launch does.
    std::optional<std::weak_ptr<void>> object;
    size_t local_bytes = 0;
  };

  // `versions` holds the kernel for each device that the program is built for. They take the same arguments.
  Kernel(Ref<Program> program, std::vector<Ref<tercel::Kernel>> versions);
  ~Kernel() { --program->kernel_count; }

  const KernelInfo& info() const { return versions[0]->info(); }

  // Null if the program is not built for the device.
  const Ref<tercel::Kernel>* version_for(const Device& device) const;

  // The version for a device that a query names. Null means the program's only device.
  Result<Ref<tercel::Kernel>> version_on(cl_device_id handle) const;

  Status set_argument(cl_uint index, size_t size, const void* value);
  Status set_pointer(cl_uint index, const Range& target);

  // Places the local arguments after the version's own local memory, and returns the size of it all, which
  // saturates. Their addresses are written into `segment`, unless it is empty.
  uint64_t place_local_arguments(const KernelInfo& version, std::span<std::byte> segment = {}) const;

  const Ref<Program> program;
  const Ref<Context> context;
  const std::vector<Ref<tercel::Kernel>> versions;
  std::vector<Argument> arguments;
  Blob kernarg;  // the explicit arguments, but for the addresses of local ones

 private:
  void store_address(cl_uint index, const void* address, const Ref<void>& object);
};

}  // namespace tercel::cl
