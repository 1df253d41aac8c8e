// Source to unoptimised amdgcn IR, through clang in this process.
#pragma once

#include <memory>

#include "core/compiler.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tercel {

// A request's source and headers lie in this folder, which exists only in memory.
inline constexpr std::string_view source_folder = "/<program>/";
inline constexpr const char* prelude_path = "/<program>/<prelude>";

// Module flags, and so part of the stored formats. A linked program has a maths flag if all its parts do.
inline constexpr const char* arch_flag = "tercel.arch";
inline constexpr const char* finite_math_flag = "tercel.finite-math";
inline constexpr const char* unsafe_math_flag = "tercel.unsafe-math";

struct ClangJob {
  std::vector<std::string> arguments;  // without the source
  std::string_view prelude;            // the text at `prelude_path`; a terminator follows it
  std::string installed;               // files whose paths start with this count as part of the compiler
  bool for_driver = false;             // the arguments are a user's command line, not those of cc1
};

// Fills in the result's log, and says there whether the compilation is repeatable. Null if it fails.
std::unique_ptr<llvm::Module> run_clang(llvm::LLVMContext& context, const BuildRequest& request, ClangJob job,
                                        BuildResult& result);

}  // namespace tercel
