// What the symbols of code objects and of executables have in common.
#pragma once

#include "api/hsa/entry.h"
#include "core/program/program_info.h"

namespace tercel::hsa {

// A kernel or a variable. HSAIL's names start with '&', and are "&MODULE::&NAME" if a module keeps them to
// itself.
struct Symbol {
  // A gfx kernel's symbol is its descriptor's, "NAME.kd". The plain name, which older programs use, finds it
  // too.
  bool is_named(std::string_view text) const { return text == name || (kernel && text == kernel->name); }

  // Answers the attributes that both kinds of symbol have, under the same numbers.
  Status info(uint32_t attribute, Answer out) const;

  std::string name;
  const KernelInfo* kernel = nullptr;  // points into a ProgramInfo
  VariableInfo variable;
  bool is_definition = true;
};

// What the program defines, and then what it only declares.
std::vector<Symbol> symbols_of(const ProgramInfo& program);

// `module` may be null.
Result<std::string> full_name(const char* module, const char* name);

Failure no_symbol(std::string_view name);

}  // namespace tercel::hsa
