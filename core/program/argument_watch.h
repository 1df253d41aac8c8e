// Decides when a kernel is worth compiling again, with the arguments that never change as constants.
#pragma once

#include "core/program/compiler.h"

namespace tercel {

enum class Specialization { never, when_hot, always };

// From TERCEL_SPECIALIZE.
Specialization specialization();

// Watches the launches of one version of a kernel. Not thread-safe.
class ArgumentWatch {
 public:
  enum class Advice { general, special, specialize };

  // `code_bytes` is the size of the general code, from which the time to compile it is guessed.
  Advice observe(const KernelInfo& kernel, uint64_t items, Bytes kernarg, size_t code_bytes);

  // The words to specialize on.
  const std::vector<LaunchConstants::Word>& stable_words() const { return words_; }

  // Follows Advice::specialize, with the time that it took.
  void specialized(uint64_t took_ns);

 private:
  bool is_hot(size_t code_bytes) const;

  std::vector<LaunchConstants::Word> words_;
  bool has_started_ = false, has_special_ = false;
  unsigned attempts_ = 0;
  uint64_t launches_ = 0, since_ns_ = 0;  // with these words
};

}  // namespace tercel
