// A program's source or binaries, and the state of its build for each device.
#pragma once

#include <map>

#include "api/cl/platform/context.h"
#include "core/program/compiler.h"
#include "core/program/program.h"

namespace tercel::cl {

// Thread-safe.
class Binary : Pinned {
 public:
  Binary(BinaryKind kind, Blob bytes) : kind(kind), bytes(std::move(bytes)) {}

  // The form that programs store. It holds machine code, so it is made only when first asked for.
  Result<Bytes> exported();

  const BinaryKind kind;
  const Blob bytes;

 private:
  std::mutex mutex_;
  Blob exported_;
};

// Runs an executable's fini kernels as it is destroyed. The build and each launch in flight hold it.
class Finalizer : Pinned {
 public:
  explicit Finalizer(Ref<tercel::Program> executable) : executable_(std::move(executable)) {}
  ~Finalizer();

 private:
  const Ref<tercel::Program> executable_;
};

struct Build {
  cl_build_status status = CL_BUILD_NONE;
  std::string options, log;
  bool describes_arguments = true;
  Ref<Binary> binary;
  Ref<tercel::Program> executable;  // null on an offline device
  Ref<Finalizer> finalizer;         // null if it has no fini kernels
};

// Makes the build's binary ready to run, if it is an executable. For an offline device it is only checked.
Status load_executable(const Device& device, Build& build);

// Thread-safe.
class Program : public Object<Program, cl_program, CL_INVALID_PROGRAM> {
 public:
  static constexpr std::string_view noun = "program";

  enum class Origin { source, assembly, binary, link };

  Program(Ref<Context> context, DeviceList devices, Origin origin, std::string source = {})
      : context(std::move(context)), devices(std::move(devices)), origin(origin), source(std::move(source)) {}

  Build build_for(const Device& device);
  void set_build(const Device& device, Build build);

  // Marks builds as in progress, until set_build() ends each. Fails if one already is, or there are kernels.
  Status begin_builds(const DeviceList& chosen);

  // The devices' executables. Never empty.
  Result<std::vector<Ref<tercel::Program>>> executables();

  const Ref<Context> context;
  const DeviceList devices;
  const Origin origin;
  const std::string source;
  std::atomic<size_t> kernel_count = 0;

 private:
  std::mutex mutex_;
  std::map<const Device*, Build> builds_;
};

// The listed devices, which must be among `allowed`; all of those if there is no list.
Result<DeviceList> choose_devices(const DeviceList& allowed, cl_uint count, const cl_device_id* handles,
                                  std::string_view owner);

}  // namespace tercel::cl
