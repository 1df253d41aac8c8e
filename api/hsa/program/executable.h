// Executables: programs loaded on agents, and their symbols.
#pragma once

#include <atomic>
#include <deque>

#include "api/hsa/agent/agent.h"
#include "api/hsa/program/symbol.h"
#include "core/memory/memory.h"
#include "core/program/program.h"

namespace tercel::hsa {

struct Executable;

struct LoadedSymbol : Symbol {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL;
  static constexpr const char* noun = "symbol of an executable";

  const Executable* executable;
  const Agent* agent;  // null if it belongs to the whole program
  const void* address;
};

struct LoadedCode {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_ARGUMENT;
  static constexpr const char* noun = "loaded code object";

  const Executable* executable;
  const Agent* agent;  // null if it has only variables of the whole program
  Ref<Program> program;
};

// Only grows. The handle of a symbol or of loaded code keeps the whole executable alive.
struct Executable : Pinned {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_EXECUTABLE;
  static constexpr const char* noun = "executable";

  // The symbols or the loaded code as they are now, in the order of loading.
  template <class Part>
  std::vector<const Part*> all(std::deque<Part> Executable::* parts) {
    std::vector<const Part*> found;
    for (std::lock_guard lock(mutex); const Part& part : this->*parts) found.push_back(&part);
    return found;
  }

  // The agent's symbol, or else the whole program's, or null. The caller holds the mutex.
  const LoadedSymbol* find(std::string_view name, const Agent* agent) const;

  ~Executable();

  hsa_profile_t profile{};
  hsa_default_float_rounding_mode_t rounding{};
  std::atomic<bool> frozen = false;
  std::mutex mutex;  // guards what follows, and freezing
  std::deque<LoadedCode> code;
  std::deque<LoadedSymbol> symbols;
  std::vector<Ref<Allocation>> shared_variables;
};

// For the last hsa_shut_down().
void release_executables();

}  // namespace tercel::hsa
