// Memory and signals that several processes use at once.
#include "api/hsa/memory/sharing.h"

#include <bit>
#include <set>

#include "api/hsa/memory/memory.h"
#include "api/hsa/memory/region.h"
#include "core/memory/sharing.h"

namespace tercel::hsa {
namespace {

enum class Content : uint64_t { memory = 0x79726f6d656d, signal = 0x6c616e676973 };  // in ASCII

// What an hsa_amd_ipc_memory_t holds.
struct Handle {
  Ticket ticket;
  Content content;
  uint64_t size;
};

// Owns a signal's page, or this process's view of it.
struct SignalPage : Pinned {
  SignalPage(Ref<Allocation> page, bool attached) : page(std::move(page)), attached(attached) {}
  ~SignalPage() { std::ignore = attached ? close_shared(page->base) : address_space().remove(*page); }

  const Ref<Allocation> page;
  const bool attached;
};

Ref<UserSignal> signal_in(const Ref<Allocation>& page, bool attached) {
  return {std::make_shared<SignalPage>(page, attached), reinterpret_cast<UserSignal*>(page->base)};
}

struct Attachments {
  std::mutex mutex;
  std::multiset<void*> memory;
  std::multiset<uint64_t> repeated_signals;
};

Status share(const Ref<Allocation>& allocation, Content content, hsa_amd_ipc_memory_t* result) {
  return put_result(result, std::bit_cast<hsa_amd_ipc_memory_t>(
                                Handle{TRY(share_allocation(allocation)), content, allocation->size}));
}

Result<Handle> read_handle(const hsa_amd_ipc_memory_t* bytes, Content content) {
  TRY(non_null(bytes, "the handle"));
  auto handle = std::bit_cast<Handle>(*bytes);
  if (handle.content == content) return handle;
  return fail(Errc::invalid_argument, "the handle is not one of {}",
              content == Content::memory ? "shared memory" : "a shared signal");
}

}  // namespace

Result<Ref<UserSignal>> make_shareable_signal(int64_t value) {
  Ref<Allocation> page =
      TRY(address_space().allocate(*agents().front()->device, MemoryKind::host, allocation_granule));
  new (page->base) UserSignal(value);
  return signal_in(page, false);
}

bool drop_repeated_attachment(hsa_signal_t signal) {
  std::lock_guard lock(immortal<Attachments>().mutex);
  return !immortal<Attachments>().repeated_signals.extract(signal.handle).empty();
}

void release_attachments() {
  auto& [mutex, memory, repeated_signals] = immortal<Attachments>();
  std::lock_guard lock(mutex);
  for (void* address : std::exchange(memory, {})) std::ignore = close_shared(address);
  repeated_signals.clear();
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_amd_ipc_memory_create(void* address, size_t size, hsa_amd_ipc_memory_t* handle) {
  return entry(__func__, [&]() -> Status {
    TRY(address_space().find(address, size));
    return share(TRY(address_space().starting_at(address)), Content::memory, handle);
  });
}

hsa_status_t hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t* bytes, size_t size, uint32_t agent_count,
                                       const hsa_agent_t* list, void** address) {
  return entry(__func__, [&]() -> Status {
    Handle handle = TRY(read_handle(bytes, Content::memory));
    TRY(non_null(address, "the result's address"));
    TRY(check_agents(list, agent_count));
    if (size > handle.size)
      return fail(Errc::invalid_argument, "cannot attach {} bytes: the memory has {}", size, handle.size);
    const Agent* agent = agent_count ? TRY(lookup(*list)) : agents().front();
    Ref<Allocation> allocation = TRY(open_shared(*agent->device, handle.ticket));
    if (!handle.ticket.is_own()) note_attached(allocation);
    std::lock_guard lock(immortal<Attachments>().mutex);
    immortal<Attachments>().memory.insert(*address = allocation->base);
    return {};
  });
}

hsa_status_t hsa_amd_ipc_memory_detach(void* address) {
  return entry(__func__, [&]() -> Status {
    std::lock_guard lock(immortal<Attachments>().mutex);
    if (!immortal<Attachments>().memory.extract(address))
      return fail(Errc::invalid_pointer, "no shared memory is attached at {}", address);
    return close_shared(address);
  });
}

hsa_status_t hsa_amd_ipc_signal_create(hsa_signal_t signal, hsa_amd_ipc_signal_t* handle) {
  return entry(__func__, [&]() -> Status {
    Ref<Allocation> page = address_space().containing(TRY(lookup<UserSignal>(signal.handle)).get());
    if (!page) return fail(Errc::invalid_argument, "the signal was not created with HSA_AMD_SIGNAL_IPC");
    return share(page, Content::signal, handle);
  });
}

hsa_status_t hsa_amd_ipc_signal_attach(const hsa_amd_ipc_signal_t* bytes, hsa_signal_t* result) {
  return entry(__func__, [&]() -> Status {
    Handle handle = TRY(read_handle(bytes, Content::signal));
    std::lock_guard lock(immortal<Attachments>().mutex);
    Ref<UserSignal> signal = signal_in(TRY(open_shared(*agents().front()->device, handle.ticket)), true);
    if (!handles<UserSignal>().find(signal.get())) return publish(result, signal);
    TRY(put_result(result, {signal->handle()}));
    immortal<Attachments>().repeated_signals.insert(signal->handle());
    return {};
  });
}
