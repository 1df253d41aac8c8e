// What the compiler is asked, and answers, about HSAIL programs.
#pragma once

#include <string>

#include "core/base/types.h"

namespace tercel {

// What the caller promises about every launch. Zero promises nothing.
struct LaunchPromises {
  uint64_t max_dynamic_group_bytes = 0, max_grid_items = 0, max_group_items = 0, dimensions = 0;
  Dim3<uint64_t> grid{}, group{};
};

struct FinalizeRequest {
  std::vector<Bytes> modules;  // BRIG
  bool large_model = true, full_profile = false;
  enum class Rounding : uint8_t { unspecified, zero, nearest } rounding{};
  std::string arch;  // empty only to check that the modules are sound and fit together
  LaunchPromises promises;
};

struct FinalizeResult {
  enum class Outcome { done, damaged, incompatible, symbol_mismatch, promise_mismatch, failed };

  Outcome outcome = Outcome::done;
  std::string cause;
  Blob code_object;  // in the form of a BuildResult's executable

  void serialize(auto& archive) { archive(outcome, cause, code_object); }
};

}  // namespace tercel
