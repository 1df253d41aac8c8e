// The subcommands of `tercel`. Each returns the exit status.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tercel {

inline constexpr int exit_usage = 2;

struct RunOptions {
  bool check = false;
  std::string trace_file;
};

// `command` is a null-terminated argument list. With neither option it replaces the process.
int run(char* const* command, const RunOptions& options);

int info();

struct InspectOptions {
  std::string file;
  uint32_t every = 1;  // checks every Nth kernel of each code object
  bool quiet = false;
  bool disassemble = false, ir = false;  // prints that instead of the report
  std::string kernel;                    // of only this one
};

int inspect(const InspectOptions& options);

struct CompileOptions {
  std::string file, output, language;
  std::vector<std::string> for_clang;
};

int compile(const CompileOptions& options);

int cache(bool clear);

}  // namespace tercel
