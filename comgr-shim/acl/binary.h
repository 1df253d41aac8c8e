// An ACL binary in memory, and its handle.
#pragma once

#include "comgr-shim/acl/contents.h"

namespace tercel::acl {

struct Binary {
  static Result<Ref<Binary>> from(const aclBinary* handle);
  // The same for the calls that also take a compiler.
  static Result<Ref<Binary>> from(aclCompiler* compiler, const aclBinary* handle);

  const aclTargetInfo& target() const { return handle.as<aclBinary>()->target; }
  // They end the structure in both of its versions, and the caller may change them.
  aclDevCaps& caps() const { return *(reinterpret_cast<aclDevCaps*>(handle.as<char>() + handle.size) - 1); }

  Block handle;
  Contents contents;
};

// Gives a new binary to the caller. `options` may be null.
Result<aclBinary*> publish(size_t struct_size, const aclTargetInfo& target, const aclBinaryOptions* options,
                           Contents contents);

}  // namespace tercel::acl
