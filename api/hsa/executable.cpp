// Executables: programs loaded on agents, and their symbols.
#include <atomic>
#include <deque>

#include "api/hsa/agent.h"
#include "api/hsa/code_object.h"
#include "api/hsa/isa.h"
#include "api/hsa/runtime.h"
#include "core/program.h"

namespace tercel::hsa {
namespace {

struct Executable;

struct LoadedSymbol : Symbol {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL;
  static constexpr const char* noun = "symbol of an executable";

  const Executable* executable;
  const Agent* agent;
  uint64_t address;
};

// Only grows. A symbol's handle keeps the whole executable alive.
struct Executable : Pinned {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_EXECUTABLE;
  static constexpr const char* noun = "executable";

  // In the order of loading: those of one agent, or all if it is null.
  std::vector<const LoadedSymbol*> symbols_on(const Agent* agent) {
    std::vector<const LoadedSymbol*> found;
    std::lock_guard lock(mutex);
    for (const LoadedSymbol& symbol : symbols)
      if (!agent || symbol.agent == agent) found.push_back(&symbol);
    return found;
  }

  hsa_profile_t profile{};
  hsa_default_float_rounding_mode_t rounding{};
  std::atomic<bool> frozen = false;
  std::mutex mutex;  // guards what follows, and freezing
  std::vector<Ref<Program>> programs;
  std::deque<LoadedSymbol> symbols;
};

Failure is_frozen() { return reject(HSA_STATUS_ERROR_FROZEN_EXECUTABLE, "the executable is frozen"); }

Status create(hsa_profile_t profile, hsa_default_float_rounding_mode_t rounding, bool frozen,
              hsa_executable_t* result) {
  TRY(check_profile(profile));
  TRY(in_range(rounding, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR,
               "the rounding mode"));
  auto executable = std::make_shared<Executable>();
  executable->profile = profile;
  executable->rounding = rounding;
  executable->frozen = frozen;
  return publish(result, executable);
}

Result<Ref<Program>> load(const Ref<Executable>& executable, const Agent& agent, Bytes code) {
  if (executable->frozen) return is_frozen();
  if (agent.is_host())
    return reject(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "the host agent runs no code objects");
  Ref<Program> program = TRY(Program::load(*agent.device, code));

  std::lock_guard lock(executable->mutex);
  if (executable->frozen) return is_frozen();
  executable->programs.push_back(program);
  for (Symbol& symbol : symbols_of(program->info())) {
    uint64_t address = symbol.kernel ? TRY(program->kernel(symbol.kernel->name))->descriptor()
                                     : reinterpret_cast<uint64_t>(program->image() + symbol.variable->offset);
    executable->symbols.push_back({std::move(symbol), executable.get(), &agent, address});
    handles<LoadedSymbol>().insert({executable, &executable->symbols.back()});
  }
  return program;
}

Status find_symbol(hsa_executable_t handle, const char* name, const hsa_agent_t* agent_handle,
                   hsa_executable_symbol_t* result) {
  Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
  TRY(non_null(name, "the name"));
  TRY(non_null(result, "the result's address"));
  // No agent asks for a symbol of the whole program, and gfx code objects have none.
  if (!agent_handle) return no_symbol(name);
  for (const LoadedSymbol* symbol : executable->symbols_on(TRY(lookup(*agent_handle))))
    if (symbol->is_named(name)) return put_result(result, handle_of<hsa_executable_symbol_t>(symbol));
  return no_symbol(name);
}

Status symbol_info(const LoadedSymbol& symbol, uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_AGENT: return out.put<hsa_agent_t>(handle_of<hsa_agent_t>(symbol.agent));
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
    return out.put<uint64_t>(symbol.executable->frozen ? symbol.address : 0);
  default: return symbol.info(attribute, out);
  }
}

Status executable_info(const Executable& executable, uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_EXECUTABLE_INFO_PROFILE: return out.put<hsa_profile_t>(executable.profile);
  case HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE: return out.put<uint32_t>(executable.rounding);
  case HSA_EXECUTABLE_INFO_STATE:
    return out.put<hsa_executable_state_t>(executable.frozen ? HSA_EXECUTABLE_STATE_FROZEN
                                                             : HSA_EXECUTABLE_STATE_UNFROZEN);
  default: return unknown_attribute(attribute);
  }
}

// Loading refuses all that validation would find.
Status validate(hsa_executable_t executable, uint32_t* result) {
  TRY(lookup<Executable>(executable.handle));
  return put_result(result, 0);
}

}  // namespace

void release_executables() {
  retire_all<LoadedSymbol>();
  retire_all<Executable>();
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_executable_create(hsa_profile_t profile, hsa_executable_state_t state, const char*,
                                   hsa_executable_t* executable) {
  return entry(__func__, [&]() -> Status {
    TRY(in_range(state, HSA_EXECUTABLE_STATE_UNFROZEN, HSA_EXECUTABLE_STATE_FROZEN, "the state"));
    return create(profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, state == HSA_EXECUTABLE_STATE_FROZEN,
                  executable);
  });
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile, hsa_default_float_rounding_mode_t rounding,
                                       const char*, hsa_executable_t* executable) {
  return entry(__func__, [&] { return create(profile, rounding, false, executable); });
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(retire<Executable>(handle.handle));
    for (const LoadedSymbol* symbol : executable->symbols_on(nullptr)) handles<LoadedSymbol>().remove(symbol);
    return {};
  });
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent_handle,
                                                   hsa_code_object_reader_t reader, const char*,
                                                   hsa_loaded_code_object_t* loaded) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
    const Agent* agent = TRY(lookup(agent_handle));
    Ref<CodeReader> code = TRY(lookup<CodeReader>(reader.handle));
    Ref<Program> program = TRY(load(executable, *agent, code->bytes));
    if (loaded) *loaded = handle_of<hsa_loaded_code_object_t>(program.get());
    return {};
  });
}

hsa_status_t hsa_executable_load_code_object(hsa_executable_t handle, hsa_agent_t agent_handle,
                                             hsa_code_object_t code_handle, const char*) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
    const Agent* agent = TRY(lookup(agent_handle));
    Ref<CodeObject> code = TRY(lookup<CodeObject>(code_handle.handle));
    TRY(load(executable, *agent, code->bytes));
    return {};
  });
}

hsa_status_t hsa_executable_freeze(hsa_executable_t handle, const char*) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
    std::lock_guard lock(executable->mutex);
    return executable->frozen.exchange(true) ? is_frozen() : Status();
  });
}

hsa_status_t hsa_executable_get_info(hsa_executable_t executable, hsa_executable_info_t attribute,
                                     void* value) {
  return entry(__func__, [&]() -> Status {
    return executable_info(*TRY(lookup<Executable>(executable.handle)), attribute, Answer(value));
  });
}

hsa_status_t hsa_executable_validate(hsa_executable_t executable, uint32_t* result) {
  return entry(__func__, [&] { return validate(executable, result); });
}

hsa_status_t hsa_executable_validate_alt(hsa_executable_t executable, const char*, uint32_t* result) {
  return entry(__func__, [&] { return validate(executable, result); });
}

hsa_status_t hsa_executable_get_symbol(hsa_executable_t executable, const char*, const char* name,
                                       hsa_agent_t agent, int32_t, hsa_executable_symbol_t* symbol) {
  return entry(__func__, [&] { return find_symbol(executable, name, &agent, symbol); });
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* name,
                                               const hsa_agent_t* agent, hsa_executable_symbol_t* symbol) {
  return entry(__func__, [&] { return find_symbol(executable, name, agent, symbol); });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol,
                                            hsa_executable_symbol_info_t attribute, void* value) {
  return entry(__func__, [&]() -> Status {
    return symbol_info(*TRY(lookup<LoadedSymbol>(symbol.handle)), attribute, Answer(value));
  });
}

hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t handle,
                                            hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t,
                                                                  void*),
                                            void* data) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
    TRY(non_null(visit, "the callback"));
    for (const LoadedSymbol* symbol : executable->symbols_on(nullptr))
      TRY(from_callback(visit(handle, handle_of<hsa_executable_symbol_t>(symbol), data)));
    return {};
  });
}

hsa_status_t hsa_executable_iterate_agent_symbols(hsa_executable_t handle, hsa_agent_t agent,
                                                  hsa_status_t (*visit)(hsa_executable_t, hsa_agent_t,
                                                                        hsa_executable_symbol_t, void*),
                                                  void* data) {
  return entry(__func__, [&]() -> Status {
    Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
    TRY(non_null(visit, "the callback"));
    for (const LoadedSymbol* symbol : executable->symbols_on(TRY(lookup(agent))))
      TRY(from_callback(visit(handle, agent, handle_of<hsa_executable_symbol_t>(symbol), data)));
    return {};
  });
}

// Every symbol of a gfx code object belongs to an agent.
hsa_status_t hsa_executable_iterate_program_symbols(hsa_executable_t executable,
                                                    hsa_status_t (*visit)(hsa_executable_t,
                                                                          hsa_executable_symbol_t, void*),
                                                    void*) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup<Executable>(executable.handle));
    return non_null(visit, "the callback");
  });
}
