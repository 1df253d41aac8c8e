#include "compiler/front/hip/options.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "compiler/front/clang.h"
#include "core/base/environment.h"

namespace tercel::hiprtc {
namespace {

// These ask for files on disk or for what has been settled already, or only older compilers knew them.
bool is_ignored(llvm::StringRef option) {
  constexpr std::string_view prefixes[] = {"-save-temps",
                                           "--save-temps",
                                           "-hip-pch",
                                           "--precompile",
                                           "-flegacy-pass-manager",
                                           "-fno-legacy-pass-manager",
                                           "-fexperimental-new-pass-manager",
                                           "-fno-experimental-new-pass-manager",
                                           "--offload-arch=",
                                           "--gpu-architecture=",
                                           "--amdgpu-target=",
                                           "--cuda-gpu-arch=",
                                           "-mcode-object-version="};
  return option.empty() ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return option.starts_with(prefix); });
}

}  // namespace

void add_option(std::vector<std::string>& arguments, std::string_view text) {
  llvm::StringRef option = llvm::StringRef(text).trim();
  if (is_ignored(option)) return;
  for (llvm::StringRef name : {"-I", "-include", "-isystem", "-mllvm", "-Xclang"}) {
    llvm::StringRef value = option;
    if (!value.consume_front(name) || value.empty() || (name != "-I" && value.front() != ' ')) continue;
    arguments.insert(arguments.end(), {name.str(), value.trim().trim('"').str()});
    return;
  }
  arguments.push_back(option.str());
}

Result<std::vector<std::string>> driver_arguments(const BuildRequest& request, const Target& target) {
  // Names that are private to a source get a suffix from this, so that objects can be linked.
  CacheKey unit = CacheKey().add(request.source);
  for (const std::string& option : request.options) unit.add(option);
  // clang-format off
  std::vector<std::string> arguments = {
      TERCEL_CLANG, "--no-default-config", "--cuda-device-only", "--offload-arch=" + request.arch,
      "-mcode-object-version=5", "-nogpulib", "-nogpuinc", "-O3", "-std=c++17", "-Wno-register",
      fmt::format("-cuid={:x}", unit.digest()[0]), "-D__HIPCC_RTC__",
      // HIP's headers still read these, and clang no longer defines them.
      fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", target.wave_size()),
      fmt::format("-D__AMDGCN_WAVEFRONT_SIZE__={}", target.wave_size()),
      "-resource-dir", toolchain_path(TERCEL_CLANG_RESOURCES), "-idirafter", toolchain_path(TERCEL_HIP_HEADERS),
      "-I", std::string(source_folder), "-include", prelude_path,
      "-Wno-unused-command-line-argument", "-fno-color-diagnostics", "-Xclang", "-disable-pragma-debug-crash",
  };
  // clang-format on
  for (llvm::StringRef option : request.options) {
    if (option.trim() == "-mwavefrontsize64" && target.wave_size() != 64)
      return fail(Errc::not_supported, "HIP has waves of {} on {}, not of 64", target.wave_size(),
                  target.name);
    add_option(arguments, option);
  }
  arguments.insert(arguments.end(), {"-x", "hip"});
  return arguments;
}

}  // namespace tercel::hiprtc
