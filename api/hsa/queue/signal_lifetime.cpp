// Creating and destroying signals, both the process's own and those that it shares.
#include <set>

#include "api/hsa/agent/agent.h"
#include "api/hsa/memory/reachable.h"
#include "api/hsa/memory/sharing.h"

namespace tercel::hsa {
namespace {

Status create_signal(int64_t initial, uint32_t consumer_count, const hsa_agent_t* consumers, bool shareable,
                     hsa_signal_t* signal) {
  TRY(check_agents(consumers, consumer_count));
  std::set<uint64_t> seen;
  for (hsa_agent_t agent : std::span(consumers, consumer_count))
    if (!seen.insert(agent.handle).second)
      return fail(Errc::invalid_argument, "agent {:#x} is listed twice", agent.handle);
  return publish(signal,
                 shareable ? TRY(make_shareable_signal(initial)) : make_reachable<UserSignal>(initial));
}

}  // namespace
}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_signal_create(hsa_signal_value_t initial, uint32_t consumer_count,
                               const hsa_agent_t* consumers, hsa_signal_t* signal) {
  return entry(__func__, [&] { return create_signal(initial, consumer_count, consumers, false, signal); });
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial, uint32_t consumer_count,
                                   const hsa_agent_t* consumers, uint64_t attributes, hsa_signal_t* signal) {
  return entry(__func__, [&] {
    return create_signal(initial, consumer_count, consumers, attributes & HSA_AMD_SIGNAL_IPC, signal);
  });
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(signal.handle, "the signal"));
    if (TRY(lookup<UserSignal>(signal.handle))->reader)
      return reject(UserSignal::invalid, "{:#x} is a doorbell, which its queue owns", signal.handle);
    if (!drop_repeated_attachment(signal)) TRY(retire<UserSignal>(signal.handle));
    return {};
  });
}
