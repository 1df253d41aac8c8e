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

  // `compile_ns` is about how long the special code would take. The caller starts on it when so advised.
  Advice observe(const KernelInfo& kernel, uint64_t items, Bytes kernarg, uint64_t compile_ns);

  // The words to specialize on.
  const std::vector<LaunchConstants::Word>& stable_words() const { return words_; }

 private:
  bool is_hot(uint64_t compile_ns) const;

  std::vector<LaunchConstants::Word> words_;
  bool has_started_ = false, has_special_ = false;
  unsigned attempts_ = 0;
  uint64_t launches_ = 0, since_ns_ = 0;  // with these words
};

}  // namespace tercel
