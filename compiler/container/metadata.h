// The MessagePack document in a code object's NT_AMDGPU_METADATA note.
#pragma once

#include "core/base/error.h"
#include "core/program/program_info.h"

namespace tercel {

struct Metadata {
  struct Kernel {
    KernelInfo info;
    std::string descriptor_symbol;
    std::string kind;  // "init", "fini", or anything else for a normal one
  };

  std::vector<Kernel> kernels;
  std::vector<std::string> printf_formats;
};

// Checks every size and offset. Keys that Tercel has no use for are skipped.
Result<Metadata> read_metadata(Bytes note);

}  // namespace tercel
