#include "compiler/front/opencl/options.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tercel::opencl {
namespace {

constexpr std::string_view standards[] = {"CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"};

constexpr std::string_view passed_on[] = {
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-single-precision-constant",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-ffp-contract=fast",
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-w",
};

constexpr std::pair<std::string_view, std::string_view> renamed[] = {
    {"-cl-denorms-are-zero", "-fdenormal-fp-math=preserve-sign"},
    {"-cl-no-signed-zeroes", "-cl-no-signed-zeros"},  // as OpenCL 1.2 spells the link option
    {"-fno-strict-aliasing", "-relaxed-aliasing"},
    {"-g", "-debug-info-kind=limited"},
};

// Permissions that Tercel does not use, and requests for what it always does.
constexpr std::string_view without_effect[] = {
    "-cl-kernel-arg-info",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-Os",
};

bool listed(const auto& list, std::string_view word) { return std::ranges::count(list, word) != 0; }

bool is_warning_flag(std::string_view word) { return word.starts_with("-W") && !word.contains(','); }

bool takes_value(std::string_view word) {
  return word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-I");
}

}  // namespace

Result<Options> parse_options(const BuildRequest& request) {
  constexpr std::string_view standard_flag = "-cl-std=", symbol_flag = "-Wa,-defsym,";
  Options options;
  for (auto next = request.options.begin(); next != request.options.end();) {
    const std::string& word = *next++;
    const auto* rename = std::ranges::find_if(renamed, [&](auto& pair) { return pair.first == word; });
    if (takes_value(word)) {
      std::string value = word.substr(2);
      if (value.empty() && next != request.options.end()) value = *next++;
      if (value.empty()) return fail(Errc::invalid_argument, "the option {} needs a value", word);
      options.for_clang.insert(options.for_clang.end(), {word.substr(0, 2), value});
    } else if (word.starts_with(standard_flag)) {
      options.standard = word.substr(standard_flag.size());
      if (options.standard.starts_with("cl")) options.standard.replace(0, 2, "CL");
      if (!listed(standards, options.standard))
        return fail(Errc::invalid_argument, "{} names none of {}", word, fmt::join(standards, ", "));
    } else if (word == "-x" && next != request.options.end() && *next == "assembler" &&
               request.output == BinaryKind::executable && request.objects.empty()) {
      options.is_assembly = true;
      ++next;
    } else if (options.is_assembly && word.starts_with(symbol_flag)) {
      options.symbols.push_back(word.substr(symbol_flag.size()));
    } else if (word == "-create-library" || word == "-enable-link-options") {
      if (request.output != BinaryKind::library)
        return fail(Errc::invalid_argument, "the option {} is only for linking a library", word);
    } else if (listed(passed_on, word) || is_warning_flag(word)) {
      options.for_clang.push_back(word);
    } else if (rename != std::end(renamed)) {
      options.for_clang.emplace_back(rename->second);
    } else if (!listed(without_effect, word)) {
      return fail(Errc::invalid_argument, "unknown option '{}'", word);
    }
  }
  return options;
}

}  // namespace tercel::opencl
