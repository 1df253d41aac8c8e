#include "compiler/passes/cold_functions.h"

#include <llvm/IR/Module.h>

namespace tercel {
namespace {

using namespace llvm;

// Only parts of a name are fixed: linking several modules numbers the copies of a function.
struct ColdFunction {
  StringRef prefix, part;
  bool is_long = false;

  bool matches(StringRef symbol) const { return symbol.starts_with(prefix) && symbol.contains(part); }
};

constexpr ColdFunction cold_functions[] = {
    {"__assert", ""},
    {"__ockl_hostcall", ""},
    {"__ockl_hsa_signal", ""},
    {"__ockl_", "printf"},
    {"__ockl_", "hostcall_internal", /*is_long=*/true},
    {"__ockl_", "printf_append_string", /*is_long=*/true},
};

}  // namespace

bool is_cold_function(StringRef symbol) {
  return any_of(cold_functions, [&](const ColdFunction& it) { return it.matches(symbol); });
}

void keep_cold_functions_apart(Module& module) {
  for (Function& function : module)
    for (const ColdFunction& cold : cold_functions)
      if (cold.is_long && cold.matches(function.getName())) function.addFnAttr(Attribute::Cold);
}

}  // namespace tercel
