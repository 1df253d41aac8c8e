#include "api/cl/program/program.h"

#include "api/cl/answer.h"
#include "api/cl/platform/amd.h"
#include "core/base/log.h"
#include "core/base/words.h"
#include "core/formats/acl_binary.h"
#include "core/program/launch.h"

namespace tercel::cl {
namespace {

// Each string may be a whole file, and its length may count the terminator.
std::string_view source_text(const char* string, size_t length) {
  std::string_view text = length ? std::string_view(string, length) : string;
  return without_byte_order_mark(text.substr(0, text.find_last_not_of('\0') + 1));
}

Result<cl_program> create_from_text(cl_context handle, Program::Origin origin, cl_uint count,
                                    const char** strings, const size_t* lengths) {
  Ref<Context> context = TRY(Context::from(handle));
  if (!count || !strings) return refuse(CL_INVALID_VALUE, "the list of strings is empty");
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    if (!strings[i]) return refuse(CL_INVALID_VALUE, "string {} is null", i);
    source += source_text(strings[i], lengths ? lengths[i] : 0);
  }
  return Program::publish(std::make_shared<Program>(context, context->devices, origin, std::move(source)));
}

// An executable is loaded at once: a program that keeps a cache of binaries must learn now that one is for
// another target, and some programs make kernels without building.
Result<Build> read_binary(const Device& device, const unsigned char* data, size_t size) {
  if (!data || !size) return refuse(CL_INVALID_VALUE, "a binary is null or empty");
  Bytes bytes = TRY(outside_acl_binary(std::as_bytes(std::span(data, size))));
  BinaryKind kind = TRY(compiler().classify(bytes));
  Build build{.binary = std::make_shared<Binary>(kind, to_blob(bytes))};
  TRY(load_executable(device, build));
  return build;
}

cl_program_binary_type binary_type(const Ref<Binary>& binary) {
  if (!binary) return CL_PROGRAM_BINARY_TYPE_NONE;
  switch (binary->kind) {
  case BinaryKind::object: return CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
  case BinaryKind::library: return CL_PROGRAM_BINARY_TYPE_LIBRARY;
  default: return CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  }
}

Status put_binary_sizes(Program& program, Answer out) {
  std::vector<size_t> sizes(program.devices.size());
  for (size_t i = 0; out.value && i < sizes.size(); ++i)
    if (Ref<Binary> binary = program.build_for(*program.devices[i]).binary)
      sizes[i] = TRY(binary->exported()).size();
  return out.put_list<size_t>(sizes);
}

// The answer's place holds a pointer for each device, which is null if its binary is not wanted.
Status put_binaries(Program& program, Answer out) {
  TRY(out.claim(program.devices.size() * sizeof(std::byte*)));
  auto* places = static_cast<std::byte**>(out.value);
  for (size_t i = 0; places && i < program.devices.size(); ++i)
    if (Ref<Binary> binary = program.build_for(*program.devices[i]).binary; binary && places[i])
      std::ranges::copy(TRY(binary->exported()), places[i]);
  return {};
}

std::string kernel_names(const tercel::Program& executable) {
  std::string names;
  for (const KernelInfo& kernel : executable.info().kernels)
    names += (names.empty() ? "" : ";") + kernel.name;
  return names;
}

size_t global_variable_bytes(const Build& build) {
  size_t total = 0;
  if (build.executable)
    for (const VariableInfo& variable : build.executable->info().variables)
      total += variable.is_constant ? 0 : variable.size;
  return total;
}

}  // namespace

Status load_executable(const Device& device, Build& build) {
  if (build.binary->kind != BinaryKind::executable || build.executable) return {};
  if (!device.available) {
    TRY(compiler().describe({build.binary->bytes, device.info.arch}));
    return {};
  }
  Ref<tercel::Program> executable = TRY(tercel::Program::load(device.core, build.binary->bytes));
  TRY(run_constructors(*executable));
  if (!executable->info().fini_kernels.empty()) build.finalizer = std::make_shared<Finalizer>(executable);
  build.executable = std::move(executable);
  return {};
}

Finalizer::~Finalizer() {
  if (Status done = catching([&] { return run_destructors(*executable_); }); !done)
    log_error("clReleaseProgram", done.error().message);
}

Result<Bytes> Binary::exported() {
  std::lock_guard lock(mutex_);
  if (exported_.empty()) exported_ = TRY(compiler().export_binary(bytes));
  return exported_;
}

Build Program::build_for(const Device& device) {
  std::lock_guard lock(mutex_);
  return builds_[&device];
}

void Program::set_build(const Device& device, Build build) {
  std::lock_guard lock(mutex_);
  std::swap(builds_[&device], build);
}

Status Program::begin_builds(const DeviceList& chosen) {
  std::lock_guard lock(mutex_);
  if (size_t count = kernel_count)
    return refuse(CL_INVALID_OPERATION, "the program still has {} kernel object(s)", count);
  for (const Ref<Device>& device : chosen)
    if (builds_[device.get()].status == CL_BUILD_IN_PROGRESS)
      return refuse(CL_INVALID_OPERATION, "an earlier build of the program has not finished");
  for (const Ref<Device>& device : chosen) builds_[device.get()].status = CL_BUILD_IN_PROGRESS;
  return {};
}

Result<std::vector<Ref<tercel::Program>>> Program::executables() {
  std::vector<Ref<tercel::Program>> found;
  std::lock_guard lock(mutex_);
  for (const Ref<Device>& device : devices)
    if (const Build& build = builds_[device.get()]; build.status != CL_BUILD_IN_PROGRESS && build.executable)
      found.push_back(build.executable);
  if (found.empty()) return refuse(CL_INVALID_PROGRAM_EXECUTABLE, "the program has no built executable");
  return found;
}

Result<DeviceList> choose_devices(const DeviceList& allowed, cl_uint count, const cl_device_id* handles,
                                  std::string_view owner) {
  TRY(check_list(count, handles, "devices"));
  if (!count) return allowed;
  DeviceList chosen;
  for (cl_device_id handle : std::span(handles, count))
    chosen.push_back(TRY(device_among(allowed, handle, owner)));
  return chosen;
}

extern "C" {

cl_program clCreateProgramWithSource(cl_context handle, cl_uint count, const char** strings,
                                     const size_t* lengths, cl_int* error) {
  return entry(__func__, error,
               [&] { return create_from_text(handle, Program::Origin::source, count, strings, lengths); });
}

cl_program clCreateProgramWithAssemblyAMD(cl_context handle, cl_uint count, const char** strings,
                                          const size_t* lengths, cl_int* error) {
  return entry(__func__, error,
               [&] { return create_from_text(handle, Program::Origin::assembly, count, strings, lengths); });
}

cl_program clCreateProgramWithBinary(cl_context handle, cl_uint count, const cl_device_id* device_handles,
                                     const size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_program> {
    Ref<Context> context = TRY(Context::from(handle));
    if (!count || !device_handles) return refuse(CL_INVALID_VALUE, "the list of devices is empty");
    DeviceList devices = TRY(choose_devices(context->devices, count, device_handles, Context::noun));
    if (!lengths || !binaries) return refuse(CL_INVALID_VALUE, "the binaries or their lengths are null");
    auto program = std::make_shared<Program>(context, devices, Program::Origin::binary);
    Status outcome;
    for (cl_uint i = 0; i < count; ++i) {
      Result<Build> build = read_binary(*devices[i], binaries[i], lengths[i]);
      if (statuses) statuses[i] = build ? CL_SUCCESS : code_of(build.error());
      if (build)
        program->set_build(*devices[i], *build);
      else
        outcome = Failure(build.error());
    }
    TRY(outcome);
    return Program::publish(program);
  });
}

cl_int clRetainProgram(cl_program handle) {
  return entry(__func__, [&] { return Program::retain(handle); });
}

cl_int clReleaseProgram(cl_program handle) {
  return entry(__func__, [&] { return Program::release(handle); });
}

cl_int clGetProgramInfo(cl_program handle, cl_program_info query, size_t capacity, void* value,
                        size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Program> program = TRY(Program::from(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_PROGRAM_REFERENCE_COUNT: return out.put<cl_uint>(program->references());
    case CL_PROGRAM_CONTEXT: return out.put<cl_context>(program->context->handle());
    case CL_PROGRAM_NUM_DEVICES: return out.put<cl_uint>(program->devices.size());
    case CL_PROGRAM_DEVICES: return out.put_list<cl_device_id>(handles_of(program->devices));
    case CL_PROGRAM_SOURCE: return out.put_text(program->source);
    case CL_PROGRAM_IL: return out.put_list<char>({});
    case CL_PROGRAM_BINARY_SIZES: return put_binary_sizes(*program, out);
    case CL_PROGRAM_BINARIES: return put_binaries(*program, out);
    case CL_PROGRAM_NUM_KERNELS:
      return out.put<size_t>(TRY(program->executables())[0]->info().kernels.size());
    case CL_PROGRAM_KERNEL_NAMES: return out.put_text(kernel_names(*TRY(program->executables())[0]));
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return out.put<cl_bool>(CL_FALSE);
    default: return unknown_query(query);
    }
  });
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device_handle, cl_program_build_info query,
                             size_t capacity, void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Program> program = TRY(Program::from(handle));
    Ref<Device> device = TRY(device_among(program->devices, device_handle, Program::noun));
    Build build = program->build_for(*device);
    Answer out{capacity, value, size};
    switch (query) {
    case CL_PROGRAM_BUILD_STATUS: return out.put<cl_build_status>(build.status);
    case CL_PROGRAM_BUILD_OPTIONS: return out.put_text(build.options);
    case CL_PROGRAM_BUILD_LOG: return out.put_text(build.log);
    case CL_PROGRAM_BINARY_TYPE: return out.put<cl_program_binary_type>(binary_type(build.binary));
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: return out.put<size_t>(global_variable_bytes(build));
    default: return unknown_query(query);
    }
  });
}

}  // extern "C"
}  // namespace tercel::cl
