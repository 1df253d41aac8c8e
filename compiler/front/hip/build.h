// HIP source and bitcode to code objects, for hipRTC.
#pragma once

#include "compiler/front/clang.h"
#include "compiler/support.h"

namespace tercel::hiprtc {

// An object is plain bitcode, and an executable is a code object with both machine code and bitcode. Objects
// may come bundled, and in archives.
Result<BuildResult> build(const BuildRequest& request);

// Links in bitcode, a bundle of it, or an archive of either. `program` is null before the first.
Status add_input(Context& context, std::unique_ptr<llvm::Module>& program, Bytes input, std::string_view arch,
                 bool is_member = false);

}  // namespace tercel::hiprtc
