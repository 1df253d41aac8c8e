// The times that queues and copies leave in completion signals. All agents use the system's clock.
#include "api/hsa/agent/agent.h"
#include "api/hsa/queue/signal.h"

using namespace tercel;
using namespace tercel::hsa;

namespace {

template <class Span>
Status put_times(hsa_signal_t signal, Span* result) {
  auto [start, end] = TRY(lookup<UserSignal>(signal.handle))->times();
  return put_result(result, {start, end});
}

}  // namespace

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t* time) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(agent));
    return put_times(signal, time);
  });
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t* time) {
  return entry(__func__, [&] { return put_times(signal, time); });
}

hsa_status_t hsa_amd_profiling_convert_tick_to_system_domain(hsa_agent_t agent, uint64_t tick,
                                                             uint64_t* result) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(agent));
    return put_result(result, tick);
  });
}
