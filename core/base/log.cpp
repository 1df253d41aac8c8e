#include "core/base/log.h"

#include <fmt/core.h>

#include <cstdio>

#include "core/base/environment.h"

namespace tercel {
namespace {

enum class Level { off, error, trace };

Level level() {
  static const Level level = [] {
    std::string name = setting("TERCEL_LOG");
    return name == "off" ? Level::off : name == "trace" ? Level::trace : Level::error;
  }();
  return level;
}

void print(std::string_view where, std::string_view message) {
  std::string line = fmt::format("tercel: {}: {}\n", where, message);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void log_error(std::string_view where, std::string_view message) {
  if (level() >= Level::error) print(where, message);
}

void log_trace(std::string_view where, std::string_view message) {
  if (level() == Level::trace) print(where, message);
}

}  // namespace tercel
