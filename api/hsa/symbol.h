// What the symbols of code objects and of executables have in common.
#pragma once

#include "api/hsa/entry.h"
#include "core/program_info.h"

namespace tercel::hsa {

// A kernel or a variable. It points into a ProgramInfo.
struct Symbol {
  // A kernel's symbol is its descriptor's, "NAME.kd". The plain name, which older programs use, finds it too.
  bool is_named(std::string_view text) const { return text == name || (kernel && text == kernel->name); }

  // Answers the attributes that both kinds of symbol have, under the same numbers.
  Status info(uint32_t attribute, Answer out) const;

  std::string name;
  const KernelInfo* kernel = nullptr;
  const VariableInfo* variable = nullptr;
};

std::vector<Symbol> symbols_of(const ProgramInfo& program);

Failure no_symbol(std::string_view name);

}  // namespace tercel::hsa
