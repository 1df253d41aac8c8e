#include "api/hsa/symbol.h"

#include <algorithm>
#include <bit>

namespace tercel::hsa {
namespace {

constexpr uint32_t min_kernarg_alignment = 16, image_alignment = 256;

}  // namespace

Status Symbol::info(uint32_t attribute, Answer out) const {
  // An attribute of the other kind of symbol has no defined value, but asking for it is no error.
  const KernelInfo no_kernel;
  const VariableInfo no_variable;
  const KernelInfo& code = kernel ? *kernel : no_kernel;
  const VariableInfo& data = variable ? *variable : no_variable;
  switch (attribute) {
  case HSA_CODE_SYMBOL_INFO_TYPE:
    return out.put<hsa_symbol_kind_t>(kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_CODE_SYMBOL_INFO_NAME_LENGTH: return out.put<uint32_t>(name.size());
  case HSA_CODE_SYMBOL_INFO_NAME: return out.put_bytes(bytes_of(name));
  case HSA_CODE_SYMBOL_INFO_MODULE_NAME_LENGTH: return out.put<uint32_t>(0);
  case HSA_CODE_SYMBOL_INFO_MODULE_NAME: return out.put_bytes({});
  case HSA_CODE_SYMBOL_INFO_LINKAGE: return out.put<hsa_symbol_linkage_t>(HSA_SYMBOL_LINKAGE_PROGRAM);
  case HSA_CODE_SYMBOL_INFO_IS_DEFINITION: return out.put<bool>(true);
  case HSA_CODE_SYMBOL_INFO_VARIABLE_ALLOCATION:
    return out.put<hsa_variable_allocation_t>(HSA_VARIABLE_ALLOCATION_AGENT);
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
  case HSA_CODE_SYMBOL_INFO_KERNEL_CALL_CONVENTION: return out.put<uint32_t>(0);
  default: return unknown_attribute(attribute);
  }
}

std::vector<Symbol> symbols_of(const ProgramInfo& program) {
  std::vector<Symbol> symbols;
  symbols.reserve(program.kernels.size() + program.variables.size());
  for (const KernelInfo& kernel : program.kernels)
    symbols.push_back({.name = kernel.name + ".kd", .kernel = &kernel});
  for (const VariableInfo& variable : program.variables)
    symbols.push_back({.name = variable.name, .variable = &variable});
  return symbols;
}

Failure no_symbol(std::string_view name) {
  return decline(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME, "there is no symbol '{}'", name);
}

}  // namespace tercel::hsa
