// For the tests that change their process's surroundings, or end it.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

// Sets an environment variable for a scope.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  Variable(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

inline constexpr int aborted = 128 + SIGABRT;

// How a process ended, as a shell would give it, and all that it printed.
struct Ending {
  int status;
  std::string output;
};

inline int shell_status(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

inline Ending ending_of(const std::string& command) {
  FILE* pipe = popen((command + " 2>&1").c_str(), "r");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe);
  std::string output;
  for (int byte = 0; (byte = fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  return {shell_status(pclose(pipe)), output};
}

// Runs the current test case again in a new process, which calls `work` and then exit(0). That process must
// end with `status`, and have printed `text`. It passes over the case's calls that have another `label`.
inline void check_ending(int status, const std::string& text, const std::function<void()>& work,
                         const std::string& label = "only") {
  if (const char* wanted = std::getenv("TERCEL_TEST_WORK")) {
    if (wanted != label) return;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    work();
    std::exit(0);
  }
  std::string pattern;
  for (char letter : Catch::getResultCapture().getCurrentTestName())
    pattern += letter == ',' ? "\\," : std::string(1, letter);
  const Variable chosen("TERCEL_TEST_WORK", label.c_str()), name("TERCEL_TEST_CASE", pattern.c_str());
  const Ending ending = ending_of("exec /proc/" + std::to_string(getpid()) + "/exe \"$TERCEL_TEST_CASE\"");
  CAPTURE(label, ending.output);
  CHECK(ending.status == status);
  CHECK_THAT(ending.output, Catch::Contains(text));
}
