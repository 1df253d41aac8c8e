#include "api/hsa/queue/queue.h"

#include <algorithm>
#include <bit>

#include "api/hsa/memory/reachable.h"
#include "api/hsa/memory/region.h"
#include "api/hsa/orders.h"
#include "api/hsa/queue/signal.h"
#include "api/hsa/system_event.h"
#include "core/base/log.h"

namespace tercel::hsa {
namespace {

static_assert(offsetof(AqlRing, id) == offsetof(hsa_queue_t, id));

// Its address is the program's hsa_queue_t*.
struct UserQueue : AqlRing {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_QUEUE;
  static constexpr const char* noun = "queue";

  hsa_queue_t* handle() { return reinterpret_cast<hsa_queue_t*>(this); }

  // A soft queue has neither: the program reads its packets.
  const Agent* agent = nullptr;
  std::weak_ptr<AqlReader> reader;

  std::mutex mask_mutex;
  std::vector<uint32_t> unit_mask;  // as last set; empty for all compute units
};

Result<Ref<UserQueue>> lookup_queue(const hsa_queue_t* handle) {
  TRY(non_null(handle, "the queue"));
  return lookup<UserQueue>(reinterpret_cast<uint64_t>(handle));
}

Result<Ref<UserQueue>> lookup_agent_queue(const hsa_queue_t* handle) {
  Ref<UserQueue> queue = TRY(lookup_queue(handle));
  if (!queue->agent) return reject(UserQueue::invalid, "queue {} is a soft queue", queue->id);
  return queue;
}

Result<size_t> mask_words(uint32_t bits, const uint32_t* mask) {
  TRY(non_null(mask || !bits, "the mask"));
  if (bits % 32) return fail(Errc::invalid_argument, "a mask has a multiple of 32 bits, not {}", bits);
  return bits / 32;
}

Status check_size(uint32_t size) {
  if (std::has_single_bit(size) && size <= max_queue_size) return {};
  return fail(Errc::invalid_argument, "a queue's size must be a power of two up to {}, not {}",
              max_queue_size, size);
}

Result<Ref<UserQueue>> make_queue(Device& device, uint32_t size, uint32_t type, uint32_t features) {
  static std::atomic<uint64_t> next_id = 0;
  TRY(in_range(type, HSA_QUEUE_TYPE_MULTI, HSA_QUEUE_TYPE_COOPERATIVE, "the queue's type"));
  auto queue = make_reachable<UserQueue>();
  queue->type = type;
  queue->features = features;
  queue->id = next_id++;
  TRY(queue->allocate_slots(device, size));
  return queue;
}

hsa_status_t packet_status(const Error& error) {
  switch (error.kind) {
  case Errc::invalid_argument:
  case Errc::not_supported: return HSA_STATUS_ERROR_INVALID_PACKET_FORMAT;
  case Errc::invalid_geometry: return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
  case Errc::out_of_resources: return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  case Errc::not_found: return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  default: return status_of(error);
  }
}

using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

Status start_reader(const Ref<UserQueue>& queue, ErrorCallback callback, void* data) {
  auto on_error = [queue = queue.get(), callback, data](const Error& error) {
    std::string where = fmt::format("HSA queue {}, packet {}", queue->id, queue->read_index.load());
    log_error(where, error.message);
    const bool is_handled = error.kind == Errc::kernel_fault
                                ? announce_memory_fault(handle_of<hsa_agent_t>(queue->agent))
                                : callback != nullptr;
    if (callback) callback(packet_status(error), queue->handle(), data);
    // As AMD's runtime does.
    if (!is_handled) std::abort();
  };
  Ref<AqlReader> reader = TRY(AqlReader::start(*queue->agent->device, queue, {lookup<UserSignal>, on_error}));
  queue->reader = reader;
  queue->doorbell = handles<UserSignal>().insert(make_reachable<UserSignal>(-1, reader))->handle();
  return {};
}

void inactivate(const UserQueue& queue) {
  if (Ref<AqlReader> reader = queue.reader.lock()) reader->stop();
}

// For the operations that return no status: on a bad handle they print the error and give 0.
template <class Operation>
uint64_t operate(const char* function, const hsa_queue_t* handle, Operation operation) {
  abort_if_forked(function);
  Result<Ref<UserQueue>> queue = lookup_queue(handle);
  if (queue) return operation(**queue);
  report(function, queue.error());
  return 0;
}

}  // namespace

void release_queues() {
  for (const Ref<UserQueue>& queue : handles<UserQueue>().all()) inactivate(*queue);
  retire_all<UserQueue>();
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_queue_create(hsa_agent_t handle, uint32_t size, hsa_queue_type32_t type,
                              ErrorCallback on_error, void* data, uint32_t, uint32_t, hsa_queue_t** result) {
  return entry(__func__, [&]() -> Status {
    const Agent* agent = TRY(lookup(handle));
    TRY(non_null(result, "the result's address"));
    TRY(check_size(size));
    if (agent->is_host())
      return reject(HSA_STATUS_ERROR_INVALID_QUEUE_CREATION, "the host agent runs no packets");
    if (std::ranges::count(handles<UserQueue>().all(), agent, &UserQueue::agent) >= max_queues)
      return fail(Errc::out_of_resources, "an agent has at most {} queues", max_queues);

    Ref<UserQueue> queue = TRY(
        make_queue(*agent->device, std::max(size, min_queue_size), type, HSA_QUEUE_FEATURE_KERNEL_DISPATCH));
    queue->agent = agent;
    TRY(start_reader(queue, on_error, data));
    return put_result(result, handles<UserQueue>().insert(queue)->handle());
  });
}

hsa_status_t hsa_soft_queue_create(hsa_region_t region, uint32_t size, hsa_queue_type32_t type,
                                   uint32_t features, hsa_signal_t doorbell, hsa_queue_t** result) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(result, "the result's address"));
    TRY(non_null(doorbell.handle, "the doorbell"));
    TRY(check_size(size));
    TRY(lookup<UserSignal>(doorbell.handle));
    Ref<UserQueue> queue = TRY(make_queue(*TRY(lookup(region))->owner->device, size, type, features));
    queue->doorbell = doorbell.handle;
    return put_result(result, handles<UserQueue>().insert(queue)->handle());
  });
}

hsa_status_t hsa_queue_inactivate(hsa_queue_t* queue) {
  return entry(__func__, [&]() -> Status {
    inactivate(*TRY(lookup_queue(queue)));
    return {};
  });
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* handle) {
  return entry(__func__, [&]() -> Status {
    TRY(non_null(handle, "the queue"));
    Ref<UserQueue> queue = TRY(retire<UserQueue>(reinterpret_cast<uint64_t>(handle)));
    inactivate(*queue);
    if (queue->agent) TRY(retire<UserSignal>(queue->doorbell));
    return {};
  });
}

hsa_status_t hsa_amd_queue_get_info(hsa_queue_t* handle, hsa_queue_info_attribute_t attribute, void* value) {
  return entry(__func__, [&]() -> Status {
    Ref<UserQueue> queue = TRY(lookup_agent_queue(handle));
    switch (attribute) {
    case HSA_AMD_QUEUE_INFO_AGENT: return Answer(value).put<const Agent*>(queue->agent);
    case HSA_AMD_QUEUE_INFO_DOORBELL_ID: return Answer(value).put<uint64_t>(queue->doorbell);
    default: return unknown_attribute(attribute);
    }
  });
}

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t* queue, int enable) {
  return entry(__func__, [&]() -> Status {
    if (Ref<AqlReader> reader = TRY(lookup_agent_queue(queue))->reader.lock()) reader->set_profiling(enable);
    return {};
  });
}

// Priorities and masks are hints, which no device takes.
hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t* queue, hsa_amd_queue_priority_t priority) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup_agent_queue(queue));
    return in_range(priority, HSA_AMD_QUEUE_PRIORITY_LOW, HSA_AMD_QUEUE_PRIORITY_HIGH, "the priority");
  });
}

hsa_status_t hsa_amd_queue_cu_set_mask(const hsa_queue_t* handle, uint32_t bits, const uint32_t* mask) {
  return entry(__func__, [&]() -> Status {
    Ref<UserQueue> queue = TRY(lookup_agent_queue(handle));
    std::lock_guard lock(queue->mask_mutex);
    queue->unit_mask.assign(mask, mask + TRY(mask_words(bits, mask)));
    return {};
  });
}

hsa_status_t hsa_amd_queue_cu_get_mask(const hsa_queue_t* handle, uint32_t bits, uint32_t* mask) {
  return entry(__func__, [&]() -> Status {
    Ref<UserQueue> queue = TRY(lookup_agent_queue(handle));
    TRY(in_range(bits, 1, UINT32_MAX, "the number of bits"));
    std::fill_n(mask, TRY(mask_words(bits, mask)), 0);
    std::lock_guard lock(queue->mask_mutex);
    const std::vector<uint32_t>& set = queue->unit_mask;
    for (uint32_t unit = 0; unit < std::min(bits, queue->agent->info.compute_units); ++unit) {
      uint32_t word = set.empty() ? UINT32_MAX : unit / 32 < set.size() ? set[unit / 32] : 0;
      mask[unit / 32] |= word & 1U << unit % 32;
    }
    return {};
  });
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue) {
  return operate("hsa_queue_load_read_index", queue, [](AqlRing& ring) { return ring.read_index.load(); });
}
ACQUIRE_ORDERS(hsa_queue_load_read_index);

void hsa_queue_store_read_index_relaxed(const hsa_queue_t* queue, uint64_t value) {
  operate("hsa_queue_store_read_index", queue, [&](AqlRing& ring) { return ring.read_index = value; });
}
RELEASE_ORDERS(hsa_queue_store_read_index);

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue) {
  return operate("hsa_queue_load_write_index", queue, [](AqlRing& ring) { return ring.write_index.load(); });
}
ACQUIRE_ORDERS(hsa_queue_load_write_index);

void hsa_queue_store_write_index_relaxed(const hsa_queue_t* queue, uint64_t value) {
  operate("hsa_queue_store_write_index", queue, [&](AqlRing& ring) { return ring.write_index = value; });
}
RELEASE_ORDERS(hsa_queue_store_write_index);

uint64_t hsa_queue_add_write_index_relaxed(const hsa_queue_t* queue, uint64_t value) {
  return operate("hsa_queue_add_write_index", queue,
                 [&](AqlRing& ring) { return ring.write_index.fetch_add(value); });
}
ALL_ORDERS(hsa_queue_add_write_index);

uint64_t hsa_queue_cas_write_index_relaxed(const hsa_queue_t* queue, uint64_t expected, uint64_t value) {
  return operate("hsa_queue_cas_write_index", queue, [&](AqlRing& ring) {
    ring.write_index.compare_exchange_strong(expected, value);
    return expected;
  });
}
ALL_ORDERS(hsa_queue_cas_write_index);
