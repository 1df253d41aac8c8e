#include "api/hsa/program/symbol.h"

#include <algorithm>
#include <bit>

namespace tercel::hsa {
namespace {

constexpr uint32_t min_kernarg_alignment = 16, image_alignment = 256;
constexpr std::string_view module_end = "::";

bool is_hsail(std::string_view name) { return name.starts_with('&'); }

}  // namespace

Status Symbol::info(uint32_t attribute, Answer out) const {
  // An attribute of the other kind of symbol has no defined value, but asking for it is no error.
  const KernelInfo no_kernel;
  const KernelInfo& code = kernel ? *kernel : no_kernel;
  const VariableInfo& data = variable;
  std::string_view module, plain = name;
  if (size_t end = name.find(module_end); is_hsail(name) && end != std::string::npos) {
    module = plain.substr(0, end);
    plain.remove_prefix(end + module_end.size());
  }
  switch (attribute) {
  case HSA_CODE_SYMBOL_INFO_TYPE:
    return out.put<hsa_symbol_kind_t>(kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_CODE_SYMBOL_INFO_NAME_LENGTH: return out.put<uint32_t>(plain.size());
  case HSA_CODE_SYMBOL_INFO_NAME: return out.put_bytes(bytes_of(plain));
  case HSA_CODE_SYMBOL_INFO_MODULE_NAME_LENGTH: return out.put<uint32_t>(module.size());
  case HSA_CODE_SYMBOL_INFO_MODULE_NAME: return out.put_bytes(bytes_of(module));
  case HSA_CODE_SYMBOL_INFO_LINKAGE:
    return out.put<hsa_symbol_linkage_t>(module.empty() ? HSA_SYMBOL_LINKAGE_PROGRAM
                                                        : HSA_SYMBOL_LINKAGE_MODULE);
  case HSA_CODE_SYMBOL_INFO_IS_DEFINITION: return out.put<bool>(is_definition);
  case HSA_CODE_SYMBOL_INFO_VARIABLE_ALLOCATION:
    return out.put<hsa_variable_allocation_t>(data.one_for_all_devices ? HSA_VARIABLE_ALLOCATION_PROGRAM
                                                                       : HSA_VARIABLE_ALLOCATION_AGENT);
  case HSA_CODE_SYMBOL_INFO_VARIABLE_SEGMENT:
    return out.put<hsa_variable_segment_t>(data.is_constant ? HSA_VARIABLE_SEGMENT_READONLY
                                                            : HSA_VARIABLE_SEGMENT_GLOBAL);
  case HSA_CODE_SYMBOL_INFO_VARIABLE_ALIGNMENT:
    return out.put<uint32_t>(1U << std::countr_zero(data.offset | image_alignment));
  case HSA_CODE_SYMBOL_INFO_VARIABLE_SIZE: return out.put<uint32_t>(data.size);
  case HSA_CODE_SYMBOL_INFO_VARIABLE_IS_CONST: return out.put<bool>(data.is_constant);
  case HSA_CODE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE: return out.put<uint32_t>(code.kernarg_bytes);
  case HSA_CODE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
    return out.put<uint32_t>(std::max(code.kernarg_align, min_kernarg_alignment));
  case HSA_CODE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: return out.put<uint32_t>(code.group_bytes);
  case HSA_CODE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: return out.put<uint32_t>(code.private_bytes);
  case HSA_CODE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK: return out.put<bool>(code.dynamic_stack);
  case HSA_CODE_SYMBOL_INFO_KERNEL_WAVEFRONT_SIZE: return out.put<uint32_t>(code.wave_size);
  case HSA_CODE_SYMBOL_INFO_INDIRECT_FUNCTION_CALL_CONVENTION:
  case HSA_CODE_SYMBOL_INFO_KERNEL_CALL_CONVENTION: return out.put<uint32_t>(0);
  default: return unknown_attribute(attribute);
  }
}

std::vector<Symbol> symbols_of(const ProgramInfo& program) {
  std::vector<Symbol> symbols;
  symbols.reserve(program.kernels.size() + program.variables.size());
  for (const KernelInfo& kernel : program.kernels)
    symbols.push_back({.name = is_hsail(kernel.name) ? kernel.name : kernel.name + ".kd", .kernel = &kernel});
  for (const VariableInfo& variable : program.variables)
    symbols.push_back({.name = variable.name, .variable = variable});
  for (const VariableInfo& variable : program.imports)
    if (!std::ranges::count(symbols, variable.name, &Symbol::name))
      symbols.push_back({.name = variable.name, .variable = variable, .is_definition = false});
  return symbols;
}

Result<std::string> full_name(const char* module, const char* name) {
  TRY(non_null(name, "the name"));
  return module && is_hsail(module) ? fmt::format("{}{}{}", module, module_end, name) : name;
}

Failure no_symbol(std::string_view name) {
  return decline(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME, "there is no symbol '{}'", name);
}

}  // namespace tercel::hsa
