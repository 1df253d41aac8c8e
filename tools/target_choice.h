// Picks the target to present to a program that did not ask for one.
#pragma once

#include <filesystem>

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/formats/target.h"
#include "tools/binary.h"

namespace tercel {

// The file that execvp() would run, or nothing.
std::filesystem::path find_program(const std::string& command);

// Those that the dynamic loader would load with it.
std::vector<std::filesystem::path> linked_libraries(const std::filesystem::path& program);

// The targets of a bundle or code object. A plain bundle's are read without the compiler.
Result<std::vector<std::string>> targets_in(Bytes container);

// Starts with every target, the default first, and narrows them down.
class TargetChoice {
 public:
  TargetChoice();

  // Keeps the targets that can run one of `held`, unless there is none. So earlier calls outrank later ones.
  void prefer(std::span<const std::string> held);

  // The same for each of its containers.
  Status consider(const Binary& binary);

  std::string_view best() const { return candidates_.front(); }

 private:
  std::vector<std::string_view> candidates_;
};

// The target for a command's program and the libraries that it links. It is the default if they cannot be
// read or hold no device code.
std::string_view target_for_command(const char* command);

}  // namespace tercel
