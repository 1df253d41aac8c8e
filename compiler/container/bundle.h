// Offload bundles: one code object for each of several targets.
#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include "core/error.h"
#include "core/types.h"

namespace tercel {

inline constexpr uint64_t max_bundle_entries = 1024;

struct Bundle {
  struct Entry {
    std::string target;  // such as "gfx90a:xnack-"
    Bytes code;
  };

  std::vector<Entry> entries;                   // without the host's
  std::unique_ptr<llvm::MemoryBuffer> storage;  // what the entries point into, if it was compressed
};

bool is_bundle(Bytes container);
Result<Bundle> read_bundle(Bytes container);

// The entry that suits the processor `arch` best.
Result<Bytes> choose_entry(std::span<const Bundle::Entry> entries, std::string_view arch);

}  // namespace tercel
