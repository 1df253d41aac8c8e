#include "api/hip/memory/pool.h"

#include <algorithm>
#include <cstring>

#include "api/common/handle_table.h"
#include "api/common/shared_slot.h"
#include "api/hip/generation.h"
#include "api/hip/graph/capture.h"
#include "api/hip/graph/memory.h"
#include "api/hip/memory/memory.h"
#include "api/hip/stream/stream.h"
#include "api/hip/trace/tracer.h"
#include "core/memory/sharing.h"

namespace tercel::hip {
namespace {

// Lets a wait for the device skip the pools.
std::atomic<size_t> spare_blocks = 0;

// Each block is an allocation of the device's, which is in the address map only through a loan. Thread-safe.
class Pool : Pinned {
 public:
  Pool(Context& context, const hipMemPoolProps& properties) : context(context), properties(properties) {}
  ~Pool() {
    for (auto& [size, spare] : spares_)
      if (spare.freed) keep_until(*spare.freed, spare.block);
    spare_blocks -= spares_.size();
  }

  // The block is ready for the stream's next command.
  Result<Ref<Allocation>> take(size_t size, const Stream& stream) {
    std::unique_lock lock(mutex_);
    Result<Ref<Allocation>> block = reuse(size, stream);
    if (!*block) block = grow(size);
    if (!block) {
      Events pending;
      for (const auto& [bytes, spare] : spares_)
        if (!spare.is_idle()) pending.push_back(spare.freed);
      lock.unlock();
      TRY(wait_for(pending));
      lock.lock();
      shrink(0);
      block = TRY(grow(size));
    }
    used_.add(size);
    // Bounds what piles up in a program that never waits.
    shrink(std::max(threshold_, 2 * used_.peak));
    return block;
  }

  // `freed` is null if nothing uses the block any more.
  void take_back(Ref<Allocation> block, size_t used_bytes, uint64_t stream, Ref<Event> freed) {
    std::lock_guard lock(mutex_);
    used_.add(-used_bytes);
    size_t size = block->size;
    spares_.emplace(size, Spare{std::move(block), stream, std::move(freed)});
    ++spare_blocks;
  }

  void trim_to(uint64_t bytes) {
    std::lock_guard lock(mutex_);
    shrink(bytes);
  }

  // The program may have waited for the frees that have finished, so any stream may take those.
  void after_wait() {
    std::lock_guard lock(mutex_);
    for (auto& [size, spare] : spares_)
      if (spare.is_idle()) spare.freed = nullptr;
    shrink(threshold_);
  }

  Status get(PoolAttribute attribute, void* out) {
    std::lock_guard lock(mutex_);
    if (int* policy = policy_for(attribute)) return put(static_cast<int*>(out), *policy);
    auto* bytes = static_cast<uint64_t*>(out);
    switch (attribute) {
    case PoolAttribute::release_threshold: return put(bytes, threshold_);
    case PoolAttribute::reserved_current: return put(bytes, reserved_.current);
    case PoolAttribute::reserved_high: return put(bytes, reserved_.peak);
    case PoolAttribute::used_current: return put(bytes, used_.current);
    case PoolAttribute::used_high: return put(bytes, used_.peak);
    default: return fail(hipErrorInvalidValue, "pools have no attribute {}", std::to_underlying(attribute));
    }
  }

  Status set(PoolAttribute attribute, const void* value) {
    TRY(require(value, "the value"));
    std::lock_guard lock(mutex_);
    if (int* policy = policy_for(attribute)) return put(policy, *static_cast<const int*>(value));
    const auto* bytes = static_cast<const uint64_t*>(value);
    switch (attribute) {
    case PoolAttribute::release_threshold: return put(&threshold_, *bytes);
    case PoolAttribute::reserved_high: return reserved_.reset_peak(bytes);
    case PoolAttribute::used_high: return used_.reset_peak(bytes);
    default: return fail(hipErrorInvalidValue, "attribute {} cannot be set", std::to_underlying(attribute));
    }
  }

  Context& context;
  const hipMemPoolProps properties;
  std::array<std::atomic<AccessFlags>, 64> access{};  // of the other devices; only read back

 private:
  struct Spare {
    Ref<Allocation> block;
    uint64_t stream;
    Ref<Event> freed;

    bool is_idle() const { return !freed || freed->finished(); }
  };

  int* policy_for(PoolAttribute attribute) {
    unsigned index = std::to_underlying(attribute) - 1U;
    return index < policies_.size() ? &policies_[index] : nullptr;
  }

  Ref<Allocation> reuse(size_t size, const Stream& stream) {
    bool opportunistic = *policy_for(PoolAttribute::allow_opportunistic) != 0;
    for (auto found = spares_.lower_bound(size); found != spares_.end() && found->first - size <= size / 4;
         ++found)
      if (Spare& spare = found->second;
          spare.stream == stream.id || !spare.freed || (opportunistic && spare.is_idle())) {
        --spare_blocks;
        return std::move(spares_.extract(found).mapped().block);
      }
    return nullptr;
  }

  Result<Ref<Allocation>> grow(size_t size) {
    if (size_t limit = properties.maxSize; limit && size > limit - reserved_.current)
      return fail(hipErrorOutOfMemory, "cannot allocate {} bytes: the pool has {} of at most {}", size,
                  reserved_.current, limit);
    Ref<Allocation> block = TRY(address_space().allocate(context.device, MemoryKind::device, size));
    TRY(address_space().remove(*block));
    reserved_.add(size);
    return block;
  }

  void shrink(uint64_t bytes) {
    for (auto next = spares_.end(); reserved_.current > bytes && next != spares_.begin();)
      if ((--next)->second.is_idle()) {
        reserved_.add(-next->first);
        next = spares_.erase(next);
        --spare_blocks;
      }
  }

  std::mutex mutex_;
  std::multimap<size_t, Spare> spares_;
  Gauge used_, reserved_;
  uint64_t threshold_ = 0;
  std::array<int, 3> policies_{1, 1, 1};
};

// Gives its block back at hipFreeAsync, or else when the allocation ends.
struct Loan : Lender {
  Loan(Ref<Pool> pool, Ref<Allocation> block, size_t size)
      : pool(std::move(pool)), block(std::move(block)), size(size) {}
  ~Loan() override { end(0, nullptr); }

  void end(uint64_t stream, Ref<Event> freed) {
    if (!std::exchange(ended, true)) pool->take_back(block, size, stream, std::move(freed));
  }

  const Ref<Pool> pool;
  const Ref<Allocation> block;
  const size_t size;
  bool ended = false;
};

hipMemPoolProps plain_properties(const Context& context) {
  return {AllocationType::pinned, HandleType::none, {hipMemLocation::Type::device, context.ordinal}};
}

// By device.
struct DevicePools {
  DevicePools() {
    for (Context* context : contexts())
      handles<Pool>().insert(
          standard.emplace_back(std::make_shared<Pool>(*context, plain_properties(*context))));
  }

  std::vector<Ref<Pool>> standard;
  std::vector<SharedSlot<Pool>> current{contexts().size()};
};

Ref<Pool> standard_pool(const Context& context) { return immortal<DevicePools>().standard[context.ordinal]; }

Ref<Pool> current_pool(const Context& context) {
  Ref<Pool> chosen = handles<Pool>().find(immortal<DevicePools>().current[context.ordinal].get().get());
  return chosen ? chosen : standard_pool(context);
}

hipMemPool_t handle_of(const Ref<Pool>& pool) { return reinterpret_cast<hipMemPool_t>(pool.get()); }

Result<Ref<Pool>> lookup(hipMemPool_t handle) {
  if (Ref<Pool> pool = handles<Pool>().find(handle)) return pool;
  return fail(hipErrorInvalidValue, "{} is not a live pool", static_cast<void*>(handle));
}

Result<Ref<Stream>> lookup_stream(hipStream_t handle) {
  return failing_as(hipErrorInvalidHandle, hip::lookup(handle));
}

Status create(hipMemPool_t* out, Context& context, const hipMemPoolProps& properties) {
  TRY(require(out, "the result pointer"));
  auto pool = std::make_shared<Pool>(context, properties);
  handles<Pool>().insert(pool);
  return put(out, handle_of(pool));
}

Status allocate(void** out, size_t size, const Ref<Pool>& pool, Stream& stream) {
  TRY(put(out, nullptr));
  if (size == 0) return {};
  if (TRY(is_capturing(stream))) {
    hipMemAllocNodeParams node{.poolProps = plain_properties(pool->context), .bytesize = size};
    TRY(capture(stream, [&](Graph& graph, auto after) { return allocation_task(graph, after, node); }));
    return put(out, node.dptr);
  }
  Ref<Allocation> block = TRY(pool->take(size, stream));
  auto allocation = std::make_shared<Allocation>(block->device, block->kind, block->base, size, 0,
                                                 std::make_shared<Loan>(pool, block, size));
  TRY(address_space().enter(allocation));
  adopt(allocation);
  return put(out, allocation->base);
}

Status check_exportable(const Pool& pool, HandleType type, unsigned flags) {
  TRY(check_flags(flags, 0));
  if (type != HandleType::descriptor || pool.properties.handleTypes != HandleType::descriptor)
    return fail(hipErrorInvalidValue,
                "a pool is shared only as a descriptor, and only if it was created for that");
  return {};
}

}  // namespace

Status Gauge::reset_peak(const uint64_t* zero) {
  if (!zero || *zero) return fail(hipErrorInvalidValue, "a high-water mark can only be set to 0");
  peak = current;
  return {};
}

Result<Context*> context_at(const hipMemLocation& location) {
  if (location.type != hipMemLocation::Type::device)
    return fail(hipErrorInvalidValue, "a location of type {} is not a device",
                std::to_underlying(location.type));
  return failing_as(hipErrorInvalidValue, find_context(location.id));
}

Result<Context*> context_for(AllocationType type, const hipMemLocation& location) {
  if (type != AllocationType::pinned && type != AllocationType::uncached)
    return fail(hipErrorInvalidValue, "{} is no type of allocation", std::to_underlying(type));
  return context_at(location);
}

Status check_access_flags(AccessFlags flags) {
  if (flags != AccessFlags::none && flags != AccessFlags::read && flags != AccessFlags::read_write)
    return fail(hipErrorInvalidValue, "{} is no kind of access", std::to_underlying(flags));
  return {};
}

void trim_pools() {
  if (spare_blocks)
    for (const Ref<Pool>& pool : handles<Pool>().all()) pool->after_wait();
}

extern "C" {

hipError_t hipMallocAsync(void** out, size_t size, hipStream_t handle) {
  return entry(showing(__func__, out, size, handle), [&]() -> Status {
    Ref<Stream> stream = TRY(lookup_stream(handle));
    return allocate(out, size, current_pool(stream->context), *stream);
  });
}

hipError_t hipMallocFromPoolAsync(void** out, size_t size, hipMemPool_t handle, hipStream_t stream) {
  return entry(__func__, [&]() -> Status {
    Ref<Pool> pool = TRY(lookup(handle));
    return allocate(out, size, pool, *TRY(lookup_stream(stream)));
  });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t handle) {
  return entry(showing(__func__, pointer, handle), [&]() -> Status {
    Ref<Stream> stream = TRY(lookup_stream(handle));
    if (TRY(is_capturing(*stream))) return capture(*stream, [&](auto&, auto) { return free_task(pointer); });
    if (Ref<void> memory = TRY(free_graph_memory(pointer))) {
      stream->enqueue(batch_of(HostCall{[memory] { return Status(); }}));
      return {};
    }
    Ref<Allocation> allocation = TRY(find_freeable(pointer));
    TRY(forget(*allocation));
    Ref<Event> freed = stream->enqueue({});
    keep_until(*freed, allocation);
    if (auto* loan = dynamic_cast<Loan*>(allocation->lender.get())) loan->end(stream->id, freed);
    return {};
  });
}

hipError_t hipMemPoolCreate(hipMemPool_t* out, const hipMemPoolProps* given) {
  return entry(__func__, [&]() -> Status {
    TRY(require(given, "the properties"));
    hipMemPoolProps properties = *given;
    if (generation.major < 6) properties.maxSize = 0;
    TRY(check_choice(properties.handleTypes, HandleType::descriptor));
    return create(out, *TRY(context_for(properties.allocType, properties.location)), properties);
  });
}

// Its allocations stay valid until they are freed.
hipError_t hipMemPoolDestroy(hipMemPool_t handle) {
  return entry(__func__, [&]() -> Status {
    Ref<Pool> pool = TRY(lookup(handle));
    if (pool == standard_pool(pool->context))
      return fail(hipErrorInvalidValue, "a default pool cannot be destroyed");
    handles<Pool>().remove(handle);
    pool->trim_to(0);
    return {};
  });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* out, int device) {
  return entry(__func__,
               [&]() -> Status { return put(out, handle_of(standard_pool(*TRY(find_context(device))))); });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* out, int device) {
  return entry(__func__, [&]() -> Status {
    return put(out, handle_of(current_pool(*TRY(failing_as(hipErrorInvalidValue, find_context(device))))));
  });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t handle) {
  return entry(__func__, [&]() -> Status {
    Context& context = *TRY(failing_as(hipErrorInvalidValue, find_context(device)));
    Ref<Pool> pool = TRY(lookup(handle));
    if (&pool->context != &context)
      return fail(hipErrorInvalidDevice, "the pool is of device {}, not {}", pool->context.ordinal, device);
    immortal<DevicePools>().current[device].set(pool);
    return {};
  });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t handle, size_t bytes) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(handle))->trim_to(bytes);
    return {};
  });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t handle, PoolAttribute attribute, void* value) {
  return entry(__func__, [&]() -> Status { return TRY(lookup(handle))->get(attribute, value); });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t handle, PoolAttribute attribute, void* value) {
  return entry(__func__, [&]() -> Status { return TRY(lookup(handle))->set(attribute, value); });
}

hipError_t hipMemPoolGetAccess(AccessFlags* out, hipMemPool_t handle, hipMemLocation* location) {
  return entry(__func__, [&]() -> Status {
    Ref<Pool> pool = TRY(lookup(handle));
    TRY(require(location, "the location"));
    const Context* context = TRY(context_at(*location));
    return put(out,
               context == &pool->context ? AccessFlags::read_write : pool->access[context->ordinal].load());
  });
}

hipError_t hipMemPoolSetAccess(hipMemPool_t handle, const hipMemAccessDesc* list, size_t count) {
  return entry(__func__, [&]() -> Status {
    Ref<Pool> pool = TRY(lookup(handle));
    TRY(require(list, "the list"));
    if (count > contexts().size())
      return fail(hipErrorInvalidDevice, "there are {} entries for {} devices", count, contexts().size());
    for (const auto& [location, flags] : std::span(list, count)) {
      if (location.type == hipMemLocation::Type::device) TRY(find_context(location.id));
      TRY(check_access_flags(flags));
      if (TRY(context_at(location)) == &pool->context && flags != AccessFlags::read_write)
        return fail(hipErrorInvalidDevice, "a pool's own device always has full access");
    }
    for (const auto& [location, flags] : std::span(list, count)) pool->access[location.id] = flags;
    return {};
  });
}

// Each block is shared by itself, so a pool's descriptor is only a token.
hipError_t hipMemPoolExportToShareableHandle(int* out, hipMemPool_t handle, HandleType type, unsigned flags) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    TRY(check_exportable(*TRY(lookup(handle)), type, flags));
    return put(out, TRY(Descriptor::create(0)).release());
  });
}

hipError_t hipMemPoolImportFromShareableHandle(hipMemPool_t* out, intptr_t descriptor, HandleType type,
                                               unsigned flags) {
  return entry(__func__, [&]() -> Status {
    TRY(check_flags(flags, 0));
    if (type != HandleType::descriptor || !TRY(Descriptor::duplicate(descriptor)).is_shared_memory())
      return fail(hipErrorInvalidValue, "{} is not the descriptor of a pool", descriptor);
    return create(out, current_context(), plain_properties(current_context()));
  });
}

hipError_t hipMemPoolExportPointer(IpcHandle* out, void* pointer) {
  return entry(__func__, [&]() -> Status {
    TRY(put(out, {}));
    Ref<Allocation> allocation = TRY(address_space().starting_at(pointer));
    const auto* loan = dynamic_cast<Loan*>(allocation->lender.get());
    if (!loan) return fail(hipErrorInvalidValue, "{} is not from a pool", pointer);
    TRY(check_exportable(*loan->pool, HandleType::descriptor, 0));
    Ticket ticket = TRY(share_allocation(loan->block));
    std::memcpy(out, &ticket, sizeof ticket);
    return {};
  });
}

hipError_t hipMemPoolImportPointer(void** out, hipMemPool_t handle, const IpcHandle* exported) {
  return entry(__func__, [&]() -> Status {
    TRY(put(out, nullptr));
    TRY(require(exported, "the exported data"));
    Ticket ticket;
    std::memcpy(static_cast<void*>(&ticket), exported, sizeof ticket);
    Ref<Allocation> allocation = TRY(attach_shared(TRY(lookup(handle))->context.device, ticket));
    if (!ticket.is_own()) adopt(allocation);
    return put(out, allocation->base);
  });
}

}  // extern "C"
}  // namespace tercel::hip
