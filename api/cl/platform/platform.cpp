#include "api/cl/platform/platform.h"

#include "api/cl/answer.h"
#include "core/base/environment.h"
#include "core/device.h"
#include "core/image/image.h"

namespace tercel::cl {
namespace {

constexpr cl_version first_version = CL_MAKE_VERSION(1, 0, 0);

// The list, less the names that have to do with images if the presented target has none.
std::vector<cl_name_version> offered(std::vector<cl_name_version> list) {
  if (auto opened = devices(); opened && !has_images(*opened->front()))
    std::erase_if(list,
                  [](const cl_name_version& item) { return std::string_view(item.name).contains("image"); });
  return list;
}

Status list_platforms(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (platforms ? !capacity : !count) return refuse(CL_INVALID_VALUE, "there is no room for the answer");
  if (platforms) *platforms = platform();
  if (count) *count = 1;
  return {};
}

}  // namespace

Status check_platform(cl_platform_id handle) {
  if (!handle || handle == platform()) return {};
  return refuse(CL_INVALID_PLATFORM, "{} is not Tercel's platform", static_cast<void*>(handle));
}

std::vector<cl_name_version> extensions() {
  return offered({
      {first_version, "cl_khr_icd"},
      {first_version, "cl_khr_byte_addressable_store"},
      {first_version, "cl_khr_3d_image_writes"},
      {first_version, "cl_khr_depth_images"},
      {first_version, "cl_khr_image2d_from_buffer"},
      {first_version, "cl_khr_fp16"},
      {first_version, "cl_khr_fp64"},
      {first_version, "cl_khr_global_int32_base_atomics"},
      {first_version, "cl_khr_global_int32_extended_atomics"},
      {first_version, "cl_khr_local_int32_base_atomics"},
      {first_version, "cl_khr_local_int32_extended_atomics"},
      {first_version, "cl_khr_int64_base_atomics"},
      {first_version, "cl_khr_int64_extended_atomics"},
      {first_version, "cl_khr_subgroups"},
      {first_version, "cl_amd_assembly_program"},
      {first_version, "cl_amd_copy_buffer_p2p"},
      {first_version, "cl_amd_device_attribute_query"},
      {first_version, "cl_amd_liquid_flash"},
      {first_version, "cl_amd_media_ops"},
      {first_version, "cl_amd_media_ops2"},
      {first_version, "cl_amd_offline_devices"},
  });
}

std::vector<cl_name_version> language_features() {
  return offered({
      {opencl_version, "__opencl_c_fp64"},
      {opencl_version, "__opencl_c_int64"},
      {opencl_version, "__opencl_c_images"},
      {opencl_version, "__opencl_c_3d_image_writes"},
      {opencl_version, "__opencl_c_read_write_images"},
      {opencl_version, "__opencl_c_atomic_order_acq_rel"},
      {opencl_version, "__opencl_c_atomic_order_seq_cst"},
      {opencl_version, "__opencl_c_atomic_scope_device"},
      {opencl_version, "__opencl_c_atomic_scope_all_devices"},
      {opencl_version, "__opencl_c_generic_address_space"},
      {opencl_version, "__opencl_c_program_scope_global_variables"},
      {opencl_version, "__opencl_c_subgroups"},
      {opencl_version, "__opencl_c_work_group_collective_functions"},
  });
}

std::string join_names(std::span<const cl_name_version> list) {
  std::string names;
  for (const cl_name_version& item : list) names.append(names.empty() ? "" : " ").append(item.name);
  return names;
}

extern "C" {

cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  return entry(__func__, [&] { return list_platforms(capacity, platforms, count); });
}

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  return entry(__func__, [&] { return list_platforms(capacity, platforms, count); });
}

cl_int clGetPlatformInfo(cl_platform_id handle, cl_platform_info query, size_t capacity, void* value,
                         size_t* size) {
  return entry(__func__, [&]() -> Status {
    TRY(check_platform(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_PLATFORM_PROFILE: return out.put_text(profile);
    case CL_PLATFORM_VERSION: return out.put_text(version_text);
    case CL_PLATFORM_NUMERIC_VERSION: return out.put<cl_version>(opencl_version);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR: return out.put_text("Tercel");
    case CL_PLATFORM_EXTENSIONS: return out.put_text(join_names(extensions()));
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return out.put_list<cl_name_version>(extensions());
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return out.put<cl_ulong>(1);
    // Loaders send clGetExtensionFunctionAddress to the platform whose suffix ends the name. Only under
    // `tercel run` can that take no call from AMD's own platform.
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return out.put_text(setting("LD_AUDIT").contains("libtercel-audit") ? "AMD" : "TERCEL");
    default: return unknown_query(query);
    }
  });
}

// Both are hints, and the compiler stays loaded.
cl_int clUnloadPlatformCompiler(cl_platform_id handle) {
  return entry(__func__, [&] { return check_platform(handle); });
}

cl_int clUnloadCompiler() { return clUnloadPlatformCompiler(platform()); }

}  // extern "C"
}  // namespace tercel::cl
