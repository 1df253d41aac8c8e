// OpenCL's compiler and linker options.
#pragma once

#include "core/program/compiler.h"

namespace tercel::opencl {

struct Options {
  std::string standard = "CL1.2";
  std::vector<std::string> for_clang;  // in the user's order
  bool is_assembly = false;            // the source is gfx assembly, by -x assembler
  std::vector<std::string> symbols;    // NAME=VALUE, from -Wa,-defsym
};

// Only listed options reach clang, so a program cannot make it load plug-ins or write files.
Result<Options> parse_options(const BuildRequest& request);

}  // namespace tercel::opencl
