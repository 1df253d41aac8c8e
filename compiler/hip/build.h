// HIP source and bitcode to code objects, for hipRTC.
#pragma once

#include "core/compiler.h"

namespace tercel::hiprtc {

// An object is plain bitcode, and an executable is a code object with both machine code and bitcode. Objects
// may come bundled, and in archives.
Result<BuildResult> build(const BuildRequest& request);

}  // namespace tercel::hiprtc
