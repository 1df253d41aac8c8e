#include "api/hsa/program/finalizer.h"

#include <algorithm>
#include <cstring>

#include "api/hsa/agent/isa.h"
#include "api/hsa/program/code_object.h"
#include "core/base/fault_guard.h"
#include "core/program/compiler.h"
#include "core/program/hsail.h"
#include "include/tercel/hsa_finalize.h"

namespace tercel::hsa {
namespace {

constexpr uint64_t max_module_bytes = 256 << 20;

struct HsailProgram : Pinned {
  static constexpr int invalid = HSA_EXT_STATUS_ERROR_INVALID_PROGRAM;
  static constexpr const char* noun = "HSAIL program";

  struct Module {
    hsa_ext_module_t handle;
    Blob bytes;
  };

  // Modules are never removed, so it stays valid.
  FinalizeRequest snapshot() {
    std::lock_guard lock(mutex);
    return request;
  }

  std::mutex mutex;
  FinalizeRequest request;  // its modules are those below
  std::vector<Module> modules;
};

// A module gives its own size, which may be wrong.
Result<Blob> copy_module(const void* module) {
  struct {
    std::array<char, 8> magic;
    uint32_t major, minor;
    uint64_t size;
  } header{};
  auto copy = [&](void* to, size_t size) { return !guarded([&] { std::memcpy(to, module, size); }); };
  if (!module || !copy(&header, sizeof header) || std::string_view(header.magic.data(), 8) != "HSA BRIG")
    return reject(HSA_EXT_STATUS_ERROR_INVALID_MODULE, "there is no BRIG module at {}", module);
  if (header.size > max_module_bytes)
    return reject(HSA_EXT_STATUS_ERROR_INVALID_MODULE, "the module has {} bytes; the limit is {}",
                  header.size, max_module_bytes);
  Blob bytes(header.size);
  if (!copy(bytes.data(), bytes.size()))
    return reject(HSA_EXT_STATUS_ERROR_INVALID_MODULE,
                  "the module has fewer than the {} bytes that it claims", header.size);
  return bytes;
}

Result<Blob> finalize(const FinalizeRequest& request) {
  using enum FinalizeResult::Outcome;
  FinalizeResult result = TRY(compiler().finalize(request));
  auto refuse = [&](int status) { return reject(status, "{}", result.cause); };
  switch (result.outcome) {
  case done: return std::move(result.code_object);
  case damaged: return refuse(HSA_EXT_STATUS_ERROR_INVALID_MODULE);
  case incompatible: return refuse(HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE);
  case symbol_mismatch: return refuse(HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH);
  case promise_mismatch: return refuse(HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH);
  default: return refuse(HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED);
  }
}

Result<LaunchPromises> promises_of(const hsa_ext_control_directives_t& directives) {
  if (directives.required_dim > 3)
    return reject(HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH, "a grid has at most 3 dimensions, not {}",
                  directives.required_dim);
  if (directives.break_exceptions_mask || directives.detect_exceptions_mask)
    return reject(HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED, "floating-point exceptions are not supported");
  auto [x, y, z] = directives.required_workgroup_size;
  return LaunchPromises{.max_dynamic_group_bytes = directives.max_dynamic_group_size,
                        .max_grid_items = directives.max_flat_grid_size,
                        .max_group_items = directives.max_flat_workgroup_size,
                        .dimensions = directives.required_dim,
                        .grid = std::to_array(directives.required_grid_size),
                        .group = {x, y, z}};
}

Status program_info(const FinalizeRequest& program, uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_EXT_PROGRAM_INFO_MACHINE_MODEL: return out.put<uint32_t>(program.large_model);
  case HSA_EXT_PROGRAM_INFO_PROFILE: return out.put<uint32_t>(program.full_profile);
  case HSA_EXT_PROGRAM_INFO_DEFAULT_FLOAT_ROUNDING_MODE:
    return out.put<uint32_t>(std::to_underlying(program.rounding));
  default: return unknown_attribute(attribute);
  }
}

}  // namespace

void release_hsail_programs() { retire_all<HsailProgram>(); }

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_ext_program_create(hsa_machine_model_t model, hsa_profile_t profile,
                                    hsa_default_float_rounding_mode_t rounding, const char*,
                                    hsa_ext_program_t* result) {
  return entry(__func__, [&]() -> Status {
    TRY(in_range(model, HSA_MACHINE_MODEL_SMALL, HSA_MACHINE_MODEL_LARGE, "the machine model"));
    TRY(check_profile(profile));
    TRY(check_rounding(rounding));
    auto program = std::make_shared<HsailProgram>();
    program->request = {.large_model = model == HSA_MACHINE_MODEL_LARGE,
                        .full_profile = profile == HSA_PROFILE_FULL,
                        .rounding = static_cast<FinalizeRequest::Rounding>(rounding)};
    return publish(result, program);
  });
}

hsa_status_t hsa_ext_program_destroy(hsa_ext_program_t program) {
  return entry(__func__, [&]() -> Status {
    TRY(retire<HsailProgram>(program.handle));
    return {};
  });
}

hsa_status_t hsa_ext_program_add_module(hsa_ext_program_t handle, hsa_ext_module_t module) {
  return entry(__func__, [&]() -> Status {
    Ref<HsailProgram> program = TRY(lookup<HsailProgram>(handle.handle));
    Blob bytes = TRY(copy_module(module));
    std::lock_guard lock(program->mutex);
    if (std::ranges::count(program->modules, bytes, &HsailProgram::Module::bytes))
      return reject(HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED, "the program has this module already");
    FinalizeRequest larger = program->request;
    larger.modules.emplace_back(bytes);
    TRY(finalize(larger));
    program->modules.push_back({module, std::move(bytes)});
    program->request = std::move(larger);
    return {};
  });
}

hsa_status_t hsa_ext_program_iterate_modules(
    hsa_ext_program_t handle, hsa_status_t (*visit)(hsa_ext_program_t, hsa_ext_module_t, void*), void* data) {
  return entry(__func__, [&]() -> Status {
    Ref<HsailProgram> program = TRY(lookup<HsailProgram>(handle.handle));
    TRY(non_null(visit, "the callback"));
    std::vector<hsa_ext_module_t> modules;
    for (std::lock_guard lock(program->mutex); const auto& module : program->modules)
      modules.push_back(module.handle);
    for (hsa_ext_module_t module : modules) TRY(from_callback(visit(handle, module, data)));
    return {};
  });
}

hsa_status_t hsa_ext_program_get_info(hsa_ext_program_t handle, hsa_ext_program_info_t attribute,
                                      void* value) {
  return entry(__func__, [&]() -> Status {
    return program_info(TRY(lookup<HsailProgram>(handle.handle))->snapshot(), attribute, Answer(value));
  });
}

hsa_status_t hsa_ext_program_finalize(hsa_ext_program_t handle, hsa_isa_t isa, int32_t convention,
                                      hsa_ext_control_directives_t directives, const char*,
                                      hsa_code_object_type_t type, hsa_code_object_t* code) {
  return entry(__func__, [&]() -> Status {
    Ref<HsailProgram> program = TRY(lookup<HsailProgram>(handle.handle));
    const Target* target = TRY(lookup(isa));
    TRY(non_null(code, "the result's address"));
    TRY(in_range(type, HSA_CODE_OBJECT_TYPE_PROGRAM, HSA_CODE_OBJECT_TYPE_PROGRAM, "the code object's type"));
    if (convention != 0 && convention != HSA_EXT_FINALIZER_CALL_CONVENTION_AUTO)
      return fail(Errc::invalid_argument, "there is no call convention {}, only 0", convention);
    FinalizeRequest request = program->snapshot();
    request.arch = target->name;
    request.promises = TRY(promises_of(directives));
    return create_code_object(TRY(finalize(request)), code);
  });
}
