#include "core/program/argument_watch.h"

#include <cstring>

#include "core/base/environment.h"
#include "core/base/notifier.h"

namespace tercel {
namespace {

using Word = LaunchConstants::Word;

// The time of a smaller launch is the runtime's, not the code's.
constexpr uint64_t min_items = 8192;
constexpr uint64_t min_launches = 16;
constexpr unsigned max_attempts = 3;
constexpr size_t max_words = 64;
// Compiling again takes at most one part in this many of a kernel's life, and of the process's.
constexpr uint64_t patience = 10;

std::atomic<uint64_t> not_before_ns = 0;

uint32_t word_at(Bytes kernarg, uint32_t offset) {
  uint32_t value = 0;
  std::memcpy(&value, &kernarg[offset], sizeof value);
  return value;
}

// Sizes, counts and strides. Floats and addresses gain nothing, and differ from run to run.
bool is_small(uint32_t value) { return value + (1U << 24) <= 1U << 25; }

std::vector<Word> small_words(const KernelInfo& kernel, Bytes kernarg) {
  std::vector<Word> words;
  for (const ArgumentInfo& argument : kernel.arguments) {
    uint32_t end = argument.offset + argument.size;
    if (argument.kind != "by_value" || end > kernarg.size()) continue;
    for (uint32_t offset = argument.offset; offset % 4 == 0 && offset + 4 <= end; offset += 4) {
      bool ends_address = offset > argument.offset && offset % 8 && !is_small(word_at(kernarg, offset - 4)) &&
                          word_at(kernarg, offset) >> 14 == 1;
      if (is_small(word_at(kernarg, offset)) && !ends_address && words.size() < max_words)
        words.push_back({offset, word_at(kernarg, offset)});
    }
  }
  return words;
}

}  // namespace

Specialization specialization() {
  static const Specialization chosen = [] {
    std::string name = setting("TERCEL_SPECIALIZE");
    return name == "never"    ? Specialization::never
           : name == "always" ? Specialization::always
                              : Specialization::when_hot;
  }();
  return chosen;
}

ArgumentWatch::Advice ArgumentWatch::observe(const KernelInfo& kernel, uint64_t items, Bytes kernarg,
                                             uint64_t compile_ns) {
  bool always = specialization() == Specialization::always;
  if (items < min_items && !always) return Advice::general;
  bool is_first = !std::exchange(has_started_, true);
  if (is_first) words_ = small_words(kernel, kernarg);
  auto has_changed = [&](Word word) {
    return word.offset + 4 > kernarg.size() || word_at(kernarg, word.offset) != word.value;
  };
  if (std::erase_if(words_, has_changed) || is_first) {
    has_special_ = false;
    launches_ = 0;
    since_ns_ = now_ns();
  }
  ++launches_;
  if (has_special_) return Advice::special;
  if (words_.empty() || attempts_ == max_attempts || (!always && !is_hot(compile_ns))) return Advice::general;
  has_special_ = true;
  ++attempts_;
  not_before_ns = now_ns() + patience * compile_ns;
  return Advice::specialize;
}

bool ArgumentWatch::is_hot(uint64_t compile_ns) const {
  return launches_ >= min_launches &&
         now_ns() >= std::max(not_before_ns.load(), since_ns_ + patience * compile_ns);
}

}  // namespace tercel
