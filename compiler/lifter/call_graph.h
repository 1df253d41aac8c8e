// Finds what each call calls, and which functions a pointer may name.
#pragma once

#include "compiler/lifter/decoder.h"

namespace tercel::lifter {

// The calling convention's registers.
inline constexpr unsigned return_address = 30, stack_pointer = 32, frame_pointer = 33;

class CallGraph {
 public:
  CallGraph(const Image& image, llvm::StringRef processor, unsigned wave_size)
      : image_(image), decoder_(image, processor, wave_size) {}

  // A kernel's or function's code, with its calls and returns marked.
  Result<Listing> read(uint64_t entry) const;

  // The functions whose address any code or data lets go of. Reads the whole program the first time.
  const std::set<uint64_t>& pointer_targets();

 private:
  const Image& image_;
  Decoder decoder_;
  std::optional<std::set<uint64_t>> pointer_targets_;
};

}  // namespace tercel::lifter
