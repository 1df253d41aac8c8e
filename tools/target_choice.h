// Picks the target to present to a program that did not ask for one.
#pragma once

#include <filesystem>

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/formats/target.h"

namespace tercel {

// The targets of a bundle or code object. A plain bundle's are read without the compiler.
Result<std::vector<std::string>> targets_in(Bytes container);

// Starts with every target, the default first, and narrows them down.
class TargetChoice {
 public:
  TargetChoice();

  // Keeps the targets that can run one of `held`, unless there is none. So earlier calls outrank later ones.
  void prefer(std::span<const std::string> held);

  std::string_view best() const { return candidates_.front(); }

 private:
  std::vector<std::string_view> candidates_;
};

// The target for a command's program and the libraries that it links. It is the default if they cannot be
// read or hold no device code.
std::string_view target_for_command(const char* command);

}  // namespace tercel
