#include "api/hsa/queue/signal.h"

#include "api/hsa/agent/agent.h"
#include "api/hsa/orders.h"
#include "api/hsa/queue/watcher.h"

namespace tercel::hsa {
namespace {

struct SignalGroup {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP;
  static constexpr const char* noun = "signal group";

  Signals signals;
};

// For the operations that return no status: on a bad handle they print the error and give 0.
template <class Operation>
int64_t operate(const char* function, hsa_signal_t handle, Operation operation) {
  abort_if_forked(function);
  Result<Ref<UserSignal>> signal = lookup<UserSignal>(handle.handle);
  if (signal) return operation(**signal);
  report(function, signal.error());
  return 0;
}

template <class Change>
int64_t update(const char* function, hsa_signal_t handle, Change change) {
  return operate(function, handle, [&](Signal& signal) { return signal.update(change); });
}

Status check_condition(hsa_signal_condition_t condition) {
  return in_range(condition, HSA_SIGNAL_CONDITION_EQ, HSA_SIGNAL_CONDITION_GTE, "the condition");
}

// A tick of HSA's clock is a nanosecond.
Deadline deadline_after(uint64_t ticks) {
  return ticks > INT64_MAX / 2 ? forever : Clock::now() + std::chrono::nanoseconds(ticks);
}

struct Satisfied {
  uint32_t index = UINT32_MAX;  // stays so if the time ran out
  int64_t value = 0;
};

Result<Satisfied> wait_any(const Signals& signals, const hsa_signal_condition_t* conditions,
                           const int64_t* operands, Deadline deadline) {
  TRY(non_null(conditions, "the list of conditions"));
  TRY(non_null(operands, "the list of values"));
  for (hsa_signal_condition_t condition : std::span(conditions, signals.size()))
    TRY(check_condition(condition));
  Satisfied first;
  auto any_holds = [&] {
    for (uint32_t i = 0; i < signals.size(); ++i) {
      if (int64_t value = signals[i]->load(); holds(value, conditions[i], operands[i])) {
        first = {i, value};
        return true;
      }
    }
    return false;
  };
  Signal::wait_on_several(any_holds, deadline);
  return first;
}

}  // namespace

Result<Signals> lookup_signals(const hsa_signal_t* list, size_t count) {
  TRY(non_null(list || !count, "the list of signals"));
  Signals signals;
  for (hsa_signal_t signal : std::span(list, count))
    signals.push_back(TRY(lookup<UserSignal>(signal.handle)));
  return signals;
}

void release_signals() {
  retire_all<SignalGroup>();
  retire_all<UserSignal>();
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal, volatile hsa_signal_value_t** value) {
  return entry(__func__, [&]() -> Status {
    return put_result(value, TRY(lookup<UserSignal>(signal.handle))->value_address());
  });
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t handle) {
  return operate("hsa_signal_load", handle, [](Signal& signal) { return signal.load(); });
}
ACQUIRE_ORDERS(hsa_signal_load);

void hsa_signal_store_relaxed(hsa_signal_t handle, hsa_signal_value_t value) {
  operate("hsa_signal_store", handle, [&](UserSignal& signal) {
    signal.store(value);
    if (signal.reader) signal.reader->ring_doorbell(value);
    return 0;
  });
}
RELEASE_ORDERS(hsa_signal_store);

void hsa_signal_silent_store_relaxed(hsa_signal_t handle, hsa_signal_value_t value) {
  operate("hsa_signal_silent_store", handle, [&](Signal& signal) {
    signal.store_without_waking(value);
    return 0;
  });
}
ORDER_ALIAS(hsa_signal_silent_store, screlease);

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  update("hsa_signal_add", signal, [&](auto& atom) { return atom.fetch_add(value); });
}
ALL_ORDERS(hsa_signal_add);

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  update("hsa_signal_subtract", signal, [&](auto& atom) { return atom.fetch_sub(value); });
}
ALL_ORDERS(hsa_signal_subtract);

void hsa_signal_and_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  update("hsa_signal_and", signal, [&](auto& atom) { return atom.fetch_and(value); });
}
ALL_ORDERS(hsa_signal_and);

void hsa_signal_or_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  update("hsa_signal_or", signal, [&](auto& atom) { return atom.fetch_or(value); });
}
ALL_ORDERS(hsa_signal_or);

void hsa_signal_xor_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  update("hsa_signal_xor", signal, [&](auto& atom) { return atom.fetch_xor(value); });
}
ALL_ORDERS(hsa_signal_xor);

hsa_signal_value_t hsa_signal_exchange_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  return update("hsa_signal_exchange", signal, [&](auto& atom) { return atom.exchange(value); });
}
ALL_ORDERS(hsa_signal_exchange);

hsa_signal_value_t hsa_signal_cas_relaxed(hsa_signal_t signal, hsa_signal_value_t expected,
                                          hsa_signal_value_t value) {
  return update("hsa_signal_cas", signal, [&](auto& atom) {
    atom.compare_exchange_strong(expected, value);
    return expected;
  });
}
ALL_ORDERS(hsa_signal_cas);

hsa_signal_value_t hsa_signal_wait_relaxed(hsa_signal_t handle, hsa_signal_condition_t condition,
                                           hsa_signal_value_t operand, uint64_t timeout, hsa_wait_state_t) {
  return operate("hsa_signal_wait", handle, [&](Signal& signal) {
    if (Status valid = check_condition(condition); !valid) {
      report("hsa_signal_wait", valid.error());
      return signal.load();
    }
    return signal.wait([&](int64_t value) { return holds(value, condition, operand); },
                       deadline_after(timeout));
  });
}
ACQUIRE_ORDERS(hsa_signal_wait);

hsa_status_t hsa_signal_group_create(uint32_t signal_count, const hsa_signal_t* signals,
                                     uint32_t consumer_count, const hsa_agent_t* consumers,
                                     hsa_signal_group_t* group) {
  return entry(__func__, [&]() -> Status {
    if (!signal_count || !consumer_count)
      return fail(Errc::invalid_argument, "a group needs signals and consumers, and has {} and {}",
                  signal_count, consumer_count);
    TRY(check_agents(consumers, consumer_count));
    return publish(group,
                   std::make_shared<SignalGroup>(SignalGroup{TRY(lookup_signals(signals, signal_count))}));
  });
}

hsa_status_t hsa_signal_group_destroy(hsa_signal_group_t group) {
  return entry(__func__, [&]() -> Status {
    TRY(retire<SignalGroup>(group.handle));
    return {};
  });
}

hsa_status_t hsa_signal_group_wait_any_relaxed(hsa_signal_group_t handle,
                                               const hsa_signal_condition_t* conditions,
                                               const hsa_signal_value_t* operands, hsa_wait_state_t,
                                               hsa_signal_t* signal, hsa_signal_value_t* value) {
  return entry("hsa_signal_group_wait_any", [&]() -> Status {
    Ref<SignalGroup> group = TRY(lookup<SignalGroup>(handle.handle));
    TRY(non_null(signal && value, "a result's address"));
    Satisfied first = TRY(wait_any(group->signals, conditions, operands, forever));
    *signal = {group->signals[first.index]->handle()};
    *value = first.value;
    return {};
  });
}
ORDER_ALIAS(hsa_signal_group_wait_any, scacquire);

uint32_t hsa_amd_signal_wait_any(uint32_t count, hsa_signal_t* signals, hsa_signal_condition_t* conditions,
                                 hsa_signal_value_t* operands, uint64_t timeout, hsa_wait_state_t,
                                 hsa_signal_value_t* value) {
  abort_if_forked(__func__);
  Satisfied first;
  entry(__func__, [&]() -> Status {
    first = TRY(wait_any(TRY(lookup_signals(signals, count)), conditions, operands, deadline_after(timeout)));
    if (value) *value = first.value;
    return {};
  });
  return first.index;
}

hsa_status_t hsa_amd_async_function(void (*function)(void*), void* data) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(function, "the function"));
    return handler_watcher().add([=] {
      function(data);
      return true;
    });
  });
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t handle, hsa_signal_condition_t condition,
                                          hsa_signal_value_t operand, hsa_amd_signal_handler handler,
                                          void* data) {
  return entry(__func__, [&]() -> Status {
    std::weak_ptr<UserSignal> watched = TRY(lookup<UserSignal>(handle.handle));
    TRY(check_condition(condition));
    TRY(non_null(handler, "the handler"));
    return handler_watcher().add([=] {
      Ref<UserSignal> signal = watched.lock();
      if (!signal) return true;
      int64_t value = signal->load();
      return holds(value, condition, operand) && !handler(value, data);
    });
  });
}
