#include "compiler/toolchain/options.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace tercel::steps {

bool has_option(const StepRequest& request, std::string_view option) {
  return llvm::is_contained(request.options, option);
}

Result<unsigned> code_object_version(const StepRequest& request) {
  for (llvm::StringRef option : llvm::reverse(request.options)) {
    if (!option.consume_front("-mcode-object-version=")) continue;
    if (unsigned version = 0; !option.getAsInteger(10, version) && version >= 4 && version <= 6)
      return version;
    return fail(Errc::invalid_argument, "Tercel writes code object versions 4 to 6, not {}", option.str());
  }
  return 0;
}

}  // namespace tercel::steps
