#include "api/cl/program/kernel.h"

#include <fmt/ranges.h>

#include <cstring>

#include "api/cl/answer.h"
#include "api/cl/image/image.h"
#include "api/cl/image/sampler.h"

namespace tercel::cl {
namespace {

using Kind = Kernel::Argument::Kind;

Kind kind_of(const ArgumentInfo& argument) {
  if (argument.kind == "by_value") return Kind::value;
  if (argument.kind == "global_buffer" && argument.size == sizeof(void*)) return Kind::buffer;
  if (argument.kind == "dynamic_shared_pointer" && argument.size == sizeof(uint32_t)) return Kind::local;
  if (argument.size != sizeof(void*)) return Kind::other;
  return argument.kind == "image" ? Kind::image : argument.kind == "sampler" ? Kind::sampler : Kind::other;
}

bool same_argument(const ArgumentInfo& a, const ArgumentInfo& b) {
  return a.kind == b.kind && a.offset == b.offset && a.size == b.size && a.type_name == b.type_name;
}

Result<Ref<Kernel>> create(const Ref<Program>& program, std::string_view name) {
  std::vector<Ref<tercel::Kernel>> versions;
  std::vector<Ref<tercel::Program>> executables = TRY(program->executables());
  Status missing;
  for (const Ref<tercel::Program>& executable : executables) {
    if (auto version = executable->kernel(name))
      versions.push_back(*version);
    else
      missing = Failure(version.error());
  }
  if (versions.empty()) TRY(missing);
  bool alike = std::ranges::all_of(versions, [&](const auto& version) {
    return std::ranges::equal(version->info().arguments, versions[0]->info().arguments, same_argument);
  });
  if (!alike || versions.size() != executables.size())
    return refuse(CL_INVALID_KERNEL_DEFINITION, "the kernel '{}' differs between the devices", name);
  return std::make_shared<Kernel>(program, std::move(versions));
}

Status check_index(const Kernel& kernel, cl_uint index) {
  if (index < kernel.arguments.size()) return {};
  return refuse(CL_INVALID_ARG_INDEX, "'{}' has {} arguments, so there is no argument {}", kernel.info().name,
                kernel.arguments.size(), index);
}

std::string attributes_of(const Kernel& kernel) {
  if (kernel.program->origin == Program::Origin::binary) return "";
  const KernelInfo& info = kernel.info();
  std::vector<std::string> list;
  if (info.required_group[0])
    list.push_back(fmt::format("reqd_work_group_size({})", fmt::join(info.required_group, ",")));
  if (info.group_hint[0])
    list.push_back(fmt::format("work_group_size_hint({})", fmt::join(info.group_hint, ",")));
  if (!info.vector_type_hint.empty()) list.push_back(fmt::format("vec_type_hint({})", info.vector_type_hint));
  return fmt::to_string(fmt::join(list, " "));
}

cl_kernel_arg_address_qualifier address_qualifier(const ArgumentInfo& argument) {
  if (argument.address_space == "global" || argument.kind == "image") return CL_KERNEL_ARG_ADDRESS_GLOBAL;
  if (argument.address_space == "constant") return CL_KERNEL_ARG_ADDRESS_CONSTANT;
  return argument.address_space == "local" ? CL_KERNEL_ARG_ADDRESS_LOCAL : CL_KERNEL_ARG_ADDRESS_PRIVATE;
}

cl_kernel_arg_access_qualifier access_qualifier(const ArgumentInfo& argument) {
  if (argument.kind != "image") return CL_KERNEL_ARG_ACCESS_NONE;
  if (argument.access == "read_write") return CL_KERNEL_ARG_ACCESS_READ_WRITE;
  return argument.access == "write_only" ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY : CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

cl_kernel_arg_type_qualifier type_qualifiers(const ArgumentInfo& argument) {
  return (argument.is_const || argument.address_space == "constant" ? CL_KERNEL_ARG_TYPE_CONST : 0) |
         (argument.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (argument.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

}  // namespace

Kernel::Kernel(Ref<Program> program, std::vector<Ref<tercel::Kernel>> versions)
    : program(std::move(program)), context(this->program->context), versions(std::move(versions)) {
  for (const ArgumentInfo& argument : info().arguments) {
    arguments.push_back({.kind = kind_of(argument)});
    kernarg.resize(std::max<size_t>(kernarg.size(), argument.offset + argument.size));
  }
  ++this->program->kernel_count;
}

const Ref<tercel::Kernel>* Kernel::version_for(const Device& device) const {
  for (const Ref<tercel::Kernel>& version : versions)
    if (device.available && &version->program().device() == &device.core) return &version;
  return nullptr;
}

Result<Ref<tercel::Kernel>> Kernel::version_on(cl_device_id handle) const {
  if (!handle && program->devices.size() == 1) handle = program->devices[0]->handle();
  if (const auto* version = version_for(*TRY(device_among(program->devices, handle, noun)))) return *version;
  return refuse(CL_INVALID_DEVICE, "the program is not built for the device");
}

void Kernel::store_address(cl_uint index, const void* address, const Ref<void>& object) {
  std::memcpy(&kernarg[info().arguments[index].offset], &address, sizeof address);
  arguments[index].object = object ? std::optional<std::weak_ptr<void>>(object) : std::nullopt;
  arguments[index].is_set = true;
}

Status Kernel::set_pointer(cl_uint index, const Range& target) {
  TRY(check_index(*this, index));
  if (arguments[index].kind != Kind::buffer)
    return refuse(CL_INVALID_ARG_VALUE, "argument {} of '{}' is no global or constant pointer", index,
                  info().name);
  store_address(index, target.data, target.allocation);
  return {};
}

Status Kernel::set_argument(cl_uint index, size_t size, const void* value) {
  TRY(check_index(*this, index));
  const ArgumentInfo& declared = info().arguments[index];
  Argument& argument = arguments[index];
  auto wrong = [&](cl_int code, std::string_view why) {
    return refuse(code, "argument {} of '{}' {}", index, info().name, why);
  };
  if (argument.kind != Kind::local && size != declared.size)
    return wrong(CL_INVALID_ARG_SIZE, fmt::format("takes {} bytes, not {}", declared.size, size));
  switch (argument.kind) {
  case Kind::value:
    if (!value) return wrong(CL_INVALID_ARG_VALUE, "needs a value");
    std::copy_n(static_cast<const std::byte*>(value), size, kernarg.data() + declared.offset);
    break;
  case Kind::buffer: {
    cl_mem handle = nullptr;
    if (value) std::memcpy(&handle, value, size);
    Ref<Buffer> buffer = handle ? TRY(Buffer::from(handle)) : nullptr;
    if (buffer) TRY(context->check_owns(*buffer, CL_INVALID_MEM_OBJECT));
    store_address(index, buffer ? TRY(buffer->part(0, 0)).data : nullptr, buffer);
    break;
  }
  case Kind::local:
    if (value) return wrong(CL_INVALID_ARG_VALUE, "is local memory, which takes a size and no value");
    if (!size) return wrong(CL_INVALID_ARG_SIZE, "is local memory, which cannot have 0 bytes");
    argument.local_bytes = size;
    break;
  case Kind::image: {
    if (!value) return wrong(CL_INVALID_ARG_VALUE, "needs an image");
    Ref<Image> image = TRY(Image::from(*static_cast<const cl_mem*>(value)));
    TRY(context->check_owns(*image, CL_INVALID_MEM_OBJECT));
    TRY(image->check_use(declared));
    store_address(index, image->descriptor.data, image);
    break;
  }
  case Kind::sampler: {
    if (!value) return wrong(CL_INVALID_ARG_VALUE, "needs a sampler");
    Ref<Sampler> sampler = TRY(Sampler::from(*static_cast<const cl_sampler*>(value)));
    TRY(context->check_owns(*sampler, CL_INVALID_SAMPLER));
    store_address(index, sampler->descriptor.data, sampler);
    break;
  }
  case Kind::other:
    return wrong(CL_INVALID_MEM_OBJECT, fmt::format("is of the unsupported kind '{}'", declared.kind));
  }
  argument.is_set = true;
  return {};
}

uint64_t Kernel::place_local_arguments(const KernelInfo& version, std::span<std::byte> segment) const {
  uint64_t end = version.group_bytes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].local_bytes) continue;
    const ArgumentInfo& declared = version.arguments[i];
    uint64_t start = align_up(end, std::max(declared.pointee_align, 1U));
    if (start < end || __builtin_add_overflow(start, arguments[i].local_bytes, &end)) return UINT64_MAX;
    auto address = static_cast<uint32_t>(start);
    if (!segment.empty()) std::memcpy(&segment[declared.offset], &address, sizeof address);
  }
  return end;
}

extern "C" {

cl_kernel clCreateKernel(cl_program handle, const char* name, cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_kernel> {
    Ref<Program> program = TRY(Program::from(handle));
    if (!name) return refuse(CL_INVALID_VALUE, "the kernel's name is null");
    return Kernel::publish(TRY(create(program, name)));
  });
}

cl_int clCreateKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel* handles, cl_uint* count) {
  return entry(__func__, [&]() -> Status {
    Ref<Program> program = TRY(Program::from(handle));
    Ref<tercel::Program> executable = TRY(program->executables())[0];
    std::vector<Ref<Kernel>> kernels;
    // Those that differ between the devices are left out.
    for (const KernelInfo& info : executable->info().kernels)
      if (auto kernel = create(program, info.name)) kernels.push_back(*kernel);
    if (handles && capacity < kernels.size())
      return refuse(CL_INVALID_VALUE, "there are {} kernels but room for {}", kernels.size(), capacity);
    if (handles) std::ranges::transform(kernels, handles, Kernel::publish);
    if (count) *count = kernels.size();
    return {};
  });
}

cl_kernel clCloneKernel(cl_kernel handle, cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_kernel> {
    Ref<Kernel> original = TRY(Kernel::from(handle));
    auto clone = std::make_shared<Kernel>(original->program, original->versions);
    clone->arguments = original->arguments;
    clone->kernarg = original->kernarg;
    return Kernel::publish(clone);
  });
}

cl_int clRetainKernel(cl_kernel handle) {
  return entry(__func__, [&] { return Kernel::retain(handle); });
}

cl_int clReleaseKernel(cl_kernel handle) {
  return entry(__func__, [&] { return Kernel::release(handle); });
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  return entry(__func__, [&]() -> Status {
    Ref<Kernel> kernel = TRY(Kernel::from(handle));
    return kernel->set_argument(index, size, value);
  });
}

cl_int clGetKernelInfo(cl_kernel handle, cl_kernel_info query, size_t capacity, void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Kernel> kernel = TRY(Kernel::from(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_KERNEL_FUNCTION_NAME: return out.put_text(kernel->info().name);
    case CL_KERNEL_NUM_ARGS: return out.put<cl_uint>(kernel->arguments.size());
    case CL_KERNEL_REFERENCE_COUNT: return out.put<cl_uint>(kernel->references());
    case CL_KERNEL_CONTEXT: return out.put<cl_context>(kernel->context->handle());
    case CL_KERNEL_PROGRAM: return out.put<cl_program>(kernel->program->handle());
    case CL_KERNEL_ATTRIBUTES: return out.put_text(attributes_of(*kernel));
    default: return unknown_query(query);
    }
  });
}

cl_int clGetKernelArgInfo(cl_kernel handle, cl_uint index, cl_kernel_arg_info query, size_t capacity,
                          void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Kernel> kernel = TRY(Kernel::from(handle));
    TRY(check_index(*kernel, index));
    const ArgumentInfo& argument = kernel->info().arguments[index];
    auto is_described = [&](const Ref<Device>& device) {
      return kernel->version_for(*device) && kernel->program->build_for(*device).describes_arguments;
    };
    if (argument.name.empty() || std::ranges::none_of(kernel->program->devices, is_described))
      return decline(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without -cl-kernel-arg-info");
    Answer out{capacity, value, size};
    switch (query) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return out.put<cl_kernel_arg_address_qualifier>(address_qualifier(argument));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return out.put<cl_kernel_arg_access_qualifier>(access_qualifier(argument));
    case CL_KERNEL_ARG_TYPE_NAME: return out.put_text(argument.type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return out.put<cl_kernel_arg_type_qualifier>(type_qualifiers(argument));
    case CL_KERNEL_ARG_NAME: return out.put_text(argument.name);
    default: return unknown_query(query);
    }
  });
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device_handle, cl_kernel_work_group_info query,
                                size_t capacity, void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Kernel> kernel = TRY(Kernel::from(handle));
    Ref<tercel::Kernel> version = TRY(kernel->version_on(device_handle));
    const KernelInfo& info = version->info();
    auto [x, y, z] = info.required_group;
    Answer out{capacity, value, size};
    switch (query) {
    case CL_KERNEL_WORK_GROUP_SIZE: return out.put<size_t>(version->max_group_size());
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return out.put<Dim3<size_t>>({x, y, z});
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return out.put<size_t>(info.wave_size);
    case CL_KERNEL_LOCAL_MEM_SIZE: return out.put<cl_ulong>(kernel->place_local_arguments(info));
    case CL_KERNEL_PRIVATE_MEM_SIZE: return out.put<cl_ulong>(info.private_bytes);
    default: return unknown_query(query);
    }
  });
}

}  // extern "C"
}  // namespace tercel::cl
