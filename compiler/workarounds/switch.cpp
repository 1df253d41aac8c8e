#include "compiler/workarounds/switch.h"

#include "core/base/environment.h"

namespace tercel::workarounds {

bool is_on(std::string_view name) {
  static const auto* const skipped = new std::string(setting("TERCEL_SKIP_WORKAROUND"));
  return name != *skipped;
}

}  // namespace tercel::workarounds
