#include "core/base/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace tercel {

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::unique_ptr<char, decltype(&free)> plain(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                               &free);
  return plain ? plain.get() : symbol;
}

}  // namespace tercel
