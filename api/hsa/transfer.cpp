// Copies and fills.
#include "api/hsa/memory.h"
#include "api/hsa/signal.h"
#include "api/hsa/watcher.h"
#include "core/queue.h"

using namespace tercel;
using namespace tercel::hsa;

namespace {

Result<Copy> copy_of(void* dst, const void* src, size_t size) {
  Range to = TRY(address_space().find_or_host(dst, size));
  return Copy::linear(std::move(to), TRY(address_space().find_or_host(src, size)));
}

// A side that the host cannot touch must be copied by its own device.
Queue& queue_for(const Copy& copy) {
  const Agent& source = owner_of(copy.src.allocation.get());
  return *(source.info.shares_host_memory ? owner_of(copy.dst.allocation.get()) : source).transfers;
}

void start_copy(const Copy& copy, const Ref<UserSignal>& completion) {
  Ref<Event> done = queue_for(copy).submit(copy.dst.size ? batch_of(copy) : Batch());
  done->when(Event::State::finished, [event = done.get(), completion] {
    if (event->outcome()) {
      completion->add(-1);
    } else {
      report("hsa_amd_memory_async_copy", event->outcome().error());
      completion->store(-1);
    }
  });
}

}  // namespace

hsa_status_t hsa_memory_copy(void* dst, const void* src, size_t size) {
  return entry(__func__, [&]() -> Status {
    Copy copy = TRY(copy_of(dst, src, size));
    return size ? queue_for(copy).run(batch_of(copy)) : Status();
  });
}

hsa_status_t hsa_amd_memory_fill(void* address, uint32_t value, size_t count) {
  return entry(__func__, [&]() -> Status {
    if (reinterpret_cast<uintptr_t>(address) % sizeof value || count > SIZE_MAX / sizeof value)
      return fail(Errc::invalid_argument, "cannot fill {} aligned words at {}", count, address);
    Range range = TRY(address_space().find_or_host(address, count * sizeof value));
    if (count == 0) return {};
    return owner_of(range.allocation.get())
        .transfers->run(batch_of(Fill::linear(range, std::as_bytes(std::span(&value, 1)))));
  });
}

hsa_status_t hsa_amd_memory_async_copy(void* dst, hsa_agent_t dst_agent, const void* src,
                                       hsa_agent_t src_agent, size_t size, uint32_t dependency_count,
                                       const hsa_signal_t* dependencies, hsa_signal_t completion_handle) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(dst_agent));
    TRY(lookup(src_agent));
    TRY(non_null(completion_handle.handle, "the completion signal"));
    Ref<UserSignal> completion = TRY(lookup<UserSignal>(completion_handle.handle));
    Signals pending = TRY(lookup_signals(dependencies, dependency_count));
    Copy copy = TRY(copy_of(dst, src, size));

    // A copy enters the queue only when it can run, so it never holds up one that it depends on.
    auto try_start = [copy, completion, pending]() mutable {
      std::erase_if(pending, [](const Ref<UserSignal>& signal) { return signal->load() == 0; });
      if (pending.empty()) start_copy(copy, completion);
      return pending.empty();
    };
    return try_start() ? Status() : copy_watcher().add(std::move(try_start));
  });
}
