// hipRTC's options, which are those of clang's driver.
#pragma once

#include "core/compiler.h"
#include "core/target.h"

namespace tercel::hiprtc {

// The driver's command line, without the source.
Result<std::vector<std::string>> driver_arguments(const BuildRequest& request, const Target& target);

}  // namespace tercel::hiprtc
