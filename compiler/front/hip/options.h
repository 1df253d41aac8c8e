// hipRTC's options, which are those of clang's driver.
#pragma once

#include "core/formats/target.h"
#include "core/program/compiler.h"

namespace tercel::hiprtc {

// Leaves out an option that Tercel ignores. An option and its value may come as one string: `-I "my folder"`.
void add_option(std::vector<std::string>& arguments, std::string_view text);

// The driver's command line, without the source.
Result<std::vector<std::string>> driver_arguments(const BuildRequest& request, const Target& target);

}  // namespace tercel::hiprtc
