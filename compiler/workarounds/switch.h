// Each workaround in this folder has a name. docs/workarounds.md lists them with their reproducers.
#pragma once

#include <string_view>

namespace tercel::workarounds {

// False only if TERCEL_SKIP_WORKAROUND has this name, so that a reproducer can show the fault.
bool is_on(std::string_view name);

}  // namespace tercel::workarounds
