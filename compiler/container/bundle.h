// Opens offload bundles, compressed ones too.
#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include "core/formats/bundle.h"

namespace tercel {

struct Bundle {
  std::vector<BundleEntry> entries;             // without the host's
  std::unique_ptr<llvm::MemoryBuffer> storage;  // what the entries point into, if it was compressed
};

Result<Bundle> read_bundle(Bytes container);

}  // namespace tercel
