#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "tools/commands.h"

namespace {

void add_variable(CLI::App& command, const char* flag, const char* variable, const char* value,
                  const std::string& help) {
  auto store = [=](const std::string& text) { setenv(variable, text.c_str(), 1); };
  command.add_option_function<std::string>(flag, store, help + " (or set " + variable + ")")
      ->type_name(value)
      ->take_last();
}

void add_device_options(CLI::App& command) {
  add_variable(command, "--device", "TERCEL_DEVICE", "KIND[,KIND...]", "The devices to use");
  add_variable(command, "--arch", "TERCEL_ARCH", "gfxN", "The target that they present");
}

void add_inspect_options(CLI::App& command, tercel::InspectOptions& options) {
  command.add_option("FILE", options.file, "A program, a library, a bundle or a code object")->required();
  add_variable(command, "--arch", "TERCEL_ARCH", "gfxN", "The target whose kernels to check");
  command.add_option("--every", options.every, "Check only every Nth kernel of each code object")
      ->type_name("N")
      ->check(CLI::Range(1, INT_MAX).description(""));
  command.add_flag("--quiet", options.quiet, "List only the kernels that fail");
}

// How many arguments are ours. The parser never sees the rest, so the command gets them untouched.
int count_own_arguments(const CLI::App& run, int argc, char** argv) {
  if (argc < 2 || argv[1] != run.get_name()) return argc;
  int count = 2;
  while (count < argc && argv[count][0] == '-' && std::string_view(argv[count]) != "--") {
    const CLI::Option* option = run.get_option_no_throw(argv[count]);
    count += 1 + (option ? option->get_items_expected_min() : 0);
  }
  return std::min(count, argc);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Tercel runs HIP, OpenCL and HSA programs.", "tercel");
  app.set_version_flag("--version", "tercel " TERCEL_VERSION);
  app.require_subcommand(0, 1);

  CLI::App& run = *app.add_subcommand("run", "Run a command with Tercel as its HSA, HIP and OpenCL runtime");
  run.footer(
      "The command and its arguments follow the options:\n"
      "  tercel run hipcc app.hip -o app\n"
      "  tercel run --device cpu ./app");
  add_device_options(run);
  CLI::App& info = *app.add_subcommand("info", "List the devices, and say why a kind is absent");
  add_device_options(info);
  CLI::App& inspect =
      *app.add_subcommand("inspect", "List a binary's targets and kernels, and what Tercel lacks");
  tercel::InspectOptions inspect_options;
  add_inspect_options(inspect, inspect_options);

  int own = count_own_arguments(run, argc, argv);
  char** command = argv + own + (own < argc && std::string_view(argv[own]) == "--");
  try {
    app.parse(own, argv);
    if (!run && !info && !inspect) throw CLI::RequiredError::Subcommand(1);
    if (run && !*command) throw CLI::RequiredError("A command to run");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) ? tercel::exit_usage : 0;
  }
  if (inspect) return tercel::inspect(inspect_options);
  return run ? tercel::run(command) : tercel::info();
}
