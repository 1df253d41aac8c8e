#include "api/hip/memory/pool_handle.h"

#include "api/common/handle_table.h"
#include "api/common/shared_slot.h"
#include "api/hip/entry.h"
#include "api/hip/generation.h"
#include "api/hip/memory/location.h"
#include "core/base/file_descriptor.h"

namespace tercel::hip {
namespace {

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

hipMemPool_t handle_of(const Ref<Pool>& pool) { return reinterpret_cast<hipMemPool_t>(pool.get()); }

Status create(hipMemPool_t* out, Context& context, const hipMemPoolProps& properties) {
  TRY(require(out, "the result pointer"));
  auto pool = std::make_shared<Pool>(context, properties);
  handles<Pool>().insert(pool);
  return put(out, handle_of(pool));
}

}  // namespace

hipMemPoolProps plain_properties(const Context& context) {
  return {AllocationType::pinned, HandleType::none, {hipMemLocation::Type::device, context.ordinal}};
}

Ref<Pool> current_pool(const Context& context) {
  Ref<Pool> chosen = handles<Pool>().find(immortal<DevicePools>().current[context.ordinal].get().get());
  return chosen ? chosen : standard_pool(context);
}

Result<Ref<Pool>> lookup(hipMemPool_t handle) {
  if (Ref<Pool> pool = handles<Pool>().find(handle)) return pool;
  return fail(hipErrorInvalidValue, "{} is not a live pool", static_cast<void*>(handle));
}

Status check_exportable(const Pool& pool, HandleType type, unsigned flags) {
  TRY(check_flags(flags, 0));
  if (type != HandleType::descriptor || pool.properties.handleTypes != HandleType::descriptor)
    return fail(hipErrorInvalidValue,
                "a pool is shared only as a descriptor, and only if it was created for that");
  return {};
}

extern "C" {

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

}  // extern "C"
}  // namespace tercel::hip
