// Finding and describing the symbols of executables.
#include <optional>

#include "api/hsa/program/executable.h"

using namespace tercel;
using namespace tercel::hsa;

namespace {

Status find_symbol(hsa_executable_t handle, const char* module, const char* name, const Agent* agent,
                   hsa_executable_symbol_t* result) {
  Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
  std::string wanted = TRY(full_name(module, name));
  TRY(non_null(result, "the result's address"));
  std::lock_guard lock(executable->mutex);
  const LoadedSymbol* symbol = executable->find(wanted, agent);
  return symbol ? put_result(result, handle_of<hsa_executable_symbol_t>(symbol)) : no_symbol(wanted);
}

// Calls back with the symbols of one agent, or of the whole program if that is null, or with all.
template <class... Leading>
Status visit_symbols(hsa_executable_t handle, std::optional<const Agent*> owner, auto visit, void* data,
                     Leading... leading) {
  Ref<Executable> executable = TRY(lookup<Executable>(handle.handle));
  TRY(non_null(visit, "the callback"));
  for (const LoadedSymbol* symbol : executable->all(&Executable::symbols))
    if (!owner || symbol->agent == *owner)
      TRY(from_callback(visit(handle, leading..., handle_of<hsa_executable_symbol_t>(symbol), data)));
  return {};
}

Status symbol_info(const LoadedSymbol& symbol, uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_AGENT: return out.put<hsa_agent_t>(handle_of<hsa_agent_t>(symbol.agent));
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
    return out.put<const void*>(symbol.executable->frozen ? symbol.address : nullptr);
  case HSA_EXECUTABLE_SYMBOL_INFO_INDIRECT_FUNCTION_OBJECT: return out.put<uint64_t>(0);
  default: return symbol.info(attribute, out);
  }
}

}  // namespace

// The agent does not matter for a symbol of the whole program, so programs may leave it zero.
hsa_status_t hsa_executable_get_symbol(hsa_executable_t executable, const char* module, const char* name,
                                       hsa_agent_t agent, int32_t, hsa_executable_symbol_t* symbol) {
  return entry(__func__, [&]() -> Status {
    return find_symbol(executable, module, name, agent.handle ? TRY(lookup(agent)) : nullptr, symbol);
  });
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* name,
                                               const hsa_agent_t* agent, hsa_executable_symbol_t* symbol) {
  return entry(__func__, [&]() -> Status {
    return find_symbol(executable, nullptr, name, agent ? TRY(lookup(*agent)) : nullptr, symbol);
  });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol,
                                            hsa_executable_symbol_info_t attribute, void* value) {
  return entry(__func__, [&]() -> Status {
    return symbol_info(*TRY(lookup<LoadedSymbol>(symbol.handle)), attribute, Answer(value));
  });
}

hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t executable,
                                            hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t,
                                                                  void*),
                                            void* data) {
  return entry(__func__, [&] { return visit_symbols(executable, std::nullopt, visit, data); });
}

hsa_status_t hsa_executable_iterate_agent_symbols(hsa_executable_t executable, hsa_agent_t agent,
                                                  hsa_status_t (*visit)(hsa_executable_t, hsa_agent_t,
                                                                        hsa_executable_symbol_t, void*),
                                                  void* data) {
  return entry(__func__,
               [&]() -> Status { return visit_symbols(executable, TRY(lookup(agent)), visit, data, agent); });
}

hsa_status_t hsa_executable_iterate_program_symbols(hsa_executable_t executable,
                                                    hsa_status_t (*visit)(hsa_executable_t,
                                                                          hsa_executable_symbol_t, void*),
                                                    void* data) {
  return entry(__func__, [&] { return visit_symbols(executable, nullptr, visit, data); });
}
