// A target id, or a level of x86-64, in LLVM's terms.
#pragma once

#include "core/program/toolchain.h"

namespace tercel {

struct LlvmTarget {
  explicit LlvmTarget(std::string_view id)
      : triple(id.starts_with(host_target_prefix) ? "x86_64-unknown-linux-gnu" : "amdgcn-amd-amdhsa"),
        processor(id.substr(0, id.find(':'))) {
    for (id.remove_prefix(processor.size()); !id.empty();) {
      std::string_view mode = id.substr(0, id.find(':', 1));  // ":xnack-"
      features += fmt::format("{}{},", mode.back(), mode.substr(1, mode.size() - 2));
      id.remove_prefix(mode.size());
    }
  }

  std::string triple, processor, features;
};

}  // namespace tercel
