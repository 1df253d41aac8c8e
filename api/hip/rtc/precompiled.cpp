// HIP's device headers, precompiled for the libraries that call the compiler themselves.
#include "api/hip/entry.h"
#include "api/hip/rtc/entry.h"

namespace tercel::hip {
namespace {

struct Header {
  const Result<BuildResult> built = rtc::build({.options = {"--precompile"}, .source_name = "<header>"});
};

}  // namespace

// A failure gives no bytes.
extern "C" void __hipGetPCH(const std::byte** data, unsigned* size) {
  entry(__func__, [&]() -> Status {
    TRY(put(data, nullptr));
    TRY(put(size, 0));
    const Result<BuildResult>& built = immortal<Header>().built;
    if (!built) return Failure(built.error());
    if (built->binary.empty())
      return fail(hipErrorInvalidSource, "HIP's headers do not compile:\n{}", built->log);
    *data = built->binary.data();
    return put(size, built->binary.size());
  });
}

}  // namespace tercel::hip
