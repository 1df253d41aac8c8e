// Addresses and physical memory that the program puts together itself.
#include "core/memory/virtual_memory.h"

#include "api/hip/entry.h"
#include "api/hip/generation.h"
#include "api/hip/memory/location.h"

namespace tercel::hip {
namespace {

using Properties = v6::hipMemAllocationProp;
using Handle = hipMemGenericAllocationHandle_t;

// A handle is the address of its pages. It counts the program's references, and mappings have their own.
struct Holding {
  std::weak_ptr<Pages> pages;
  Properties properties;
  Ref<Pages> held;
  size_t count = 0;
};

struct Holdings {
  std::mutex mutex;
  std::map<const void*, Holding> by_handle;
  size_t next_sweep = 64;

  Result<Holding*> find(Handle handle) {
    auto found = by_handle.find(handle);
    if (found == by_handle.end() || !found->second.count)
      return fail(hipErrorInvalidValue, "{} is not a live allocation handle", static_cast<void*>(handle));
    return &found->second;
  }
};

Holdings& holdings() { return immortal<Holdings>(); }

// `properties` are for pages that HIP does not know yet.
Handle retain(const Ref<Pages>& pages, const Properties& properties) {
  auto& [mutex, by_handle, next_sweep] = holdings();
  std::lock_guard lock(mutex);
  if (by_handle.size() >= next_sweep) {
    std::erase_if(by_handle, [](const auto& entry) { return entry.second.pages.expired(); });
    next_sweep = 2 * by_handle.size() + 64;
  }
  Holding& holding = by_handle[pages.get()];
  if (holding.pages.expired()) holding = {pages, properties};
  holding.held = pages;
  ++holding.count;
  return reinterpret_cast<Handle>(pages.get());
}

Result<Holding> lookup(Handle handle) {
  std::lock_guard lock(holdings().mutex);
  return *TRY(holdings().find(handle));
}

Properties properties_of(const Pages& pages, HandleType type) {
  return {AllocationType::pinned, type, {hipMemLocation::Type::device, context_of(pages.device).ordinal}};
}

Result<Properties> read_properties(const void* given) {
  TRY(require(given, "the properties"));
  if (!generation.is_before_5_7) return *static_cast<const Properties*>(given);
  const auto& old = *static_cast<const v5::hipMemAllocationProp*>(given);
  return Properties{
      old.type, old.requestedHandleType, old.location, old.win32HandleMetaData, old.compressionType, 0,
      old.usage};
}

bool is_host(const hipMemLocation& location) {
  return generation.major > 6 && location.type > hipMemLocation::Type::device &&
         location.type <= hipMemLocation::Type::nearest_numa_node;
}

Result<Device*> device_for(const Properties& properties) {
  hipMemLocation current{hipMemLocation::Type::device, current_context().ordinal};
  return &TRY(context_for(properties.type, is_host(properties.location) ? current : properties.location))
              ->device;
}

// Null for the host.
Result<const Device*> accessor_at(const hipMemLocation& location) {
  return is_host(location) ? nullptr : &TRY(context_at(location))->device;
}

Status check_descriptor_type(HandleType type, hipError_t code) {
  if (type != HandleType::descriptor)
    return fail(code, "memory is shared as a descriptor, and not as type {}", std::to_underlying(type));
  return {};
}

}  // namespace

extern "C" {

hipError_t hipMemGetAllocationGranularity(size_t* out, const void* properties, unsigned recommended) {
  return entry(__func__, [&]() -> Status {
    TRY(check_flags(recommended, 1));
    return put(out, TRY(pager_of(*TRY(device_for(TRY(read_properties(properties))))))->granularity());
  });
}

hipError_t hipMemAddressReserve(void** out, size_t size, size_t alignment, void* hint,
                                unsigned long long flags) {
  return entry(__func__, [&]() -> Status {
    TRY(put(out, nullptr));
    TRY(check_flags(flags, 0));
    Result<std::byte*> base = reserve_addresses(current_context().device, size, alignment, hint);
    return put(out, TRY(generation.major < 7 ? failing_as(hipErrorOutOfMemory, base) : base));
  });
}

hipError_t hipMemAddressFree(void* base, size_t size) {
  return entry(__func__, [&] { return free_addresses(base, size); });
}

hipError_t hipMemCreate(Handle* out, size_t size, const void* given, unsigned long long flags) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    TRY(check_flags(flags, 0));
    Properties properties = TRY(read_properties(given));
    TRY(check_choice(properties.requestedHandleType, HandleType::descriptor));
    MemoryKind kind = is_host(properties.location) ? MemoryKind::host : MemoryKind::device;
    bool exportable = properties.requestedHandleType == HandleType::descriptor;
    return put(out,
               retain(TRY(create_pages(*TRY(device_for(properties)), kind, size, exportable)), properties));
  });
}

hipError_t hipMemRelease(Handle handle) {
  return entry(__func__, [&]() -> Status {
    std::lock_guard lock(holdings().mutex);
    Holding& holding = *TRY(holdings().find(handle));
    if (--holding.count == 0) holding.held = nullptr;
    return {};
  });
}

hipError_t hipMemRetainAllocationHandle(Handle* out, void* address) {
  return entry(__func__, Call::probe, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    Ref<Pages> pages = TRY(pages_at(address));
    return put(out, retain(pages, properties_of(*pages, HandleType::none)));
  });
}

hipError_t hipMemGetAllocationPropertiesFromHandle(void* out, Handle handle) {
  return entry(__func__, [&]() -> Status {
    Properties known = TRY(lookup(handle)).properties;
    if (!generation.is_before_5_7) return put(static_cast<Properties*>(out), known);
    return put(static_cast<v5::hipMemAllocationProp*>(out),
               {known.compressionType, known.location, known.requestedHandleType, known.type, known.usage});
  });
}

hipError_t hipMemMap(void* base, size_t size, size_t offset, Handle handle, unsigned long long flags) {
  return entry(__func__, [&]() -> Status {
    TRY(check_flags(flags, 0));
    return map_pages(base, size, TRY(lookup(handle)).held, offset);
  });
}

hipError_t hipMemUnmap(void* base, size_t size) {
  return entry(__func__, [&]() -> Status {
    TRY(pages_at(base));
    for (Context* context : contexts()) TRY(wait_for(context->unfinished()));
    return unmap_pages(base, size);
  });
}

hipError_t hipMemSetAccess(void* base, size_t size, const hipMemAccessDesc* list, size_t count) {
  return entry(__func__, [&]() -> Status {
    if (!list || !count) return fail(hipErrorInvalidValue, "the list is null or empty");
    for (const auto& [location, flags] : std::span(list, count)) {
      TRY(check_access_flags(flags));
      Access access =
          flags == AccessFlags::read_write ? Access::read_write : Access{std::to_underlying(flags)};
      TRY(set_access(base, size, TRY(accessor_at(location)), access));
    }
    return {};
  });
}

hipError_t hipMemGetAccess(unsigned long long* out, const hipMemLocation* location, void* address) {
  return entry(__func__, [&]() -> Status {
    TRY(require(location, "the location"));
    Access access = TRY(access_at(address, TRY(accessor_at(*location))));
    return put(out, access == Access::read_write ? std::to_underlying(AccessFlags::read_write)
                                                 : std::to_underlying(access));
  });
}

hipError_t hipMemExportToShareableHandle(int* out, Handle handle, HandleType type, unsigned long long flags) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    TRY(check_flags(flags, 0));
    TRY(check_descriptor_type(type, hipErrorInvalidValue));
    return put(out, TRY(TRY(lookup(handle)).held->export_descriptor()).release());
  });
}

// Before release 7.1 programs passed the descriptor's address, and since then its value.
hipError_t hipMemImportFromShareableHandle(Handle* out, void* shared, HandleType type) {
  return entry(__func__, [&]() -> Status {
    constexpr uintptr_t max_descriptor = uintptr_t{1} << 20;
    TRY(require(out, "the result pointer"));
    TRY(require(shared, "the shared handle"));
    TRY(check_descriptor_type(type, hipErrorNotSupported));
    auto number = reinterpret_cast<uintptr_t>(shared);
    int descriptor = number <= max_descriptor ? static_cast<int>(number) : *static_cast<const int*>(shared);
    Ref<Pages> pages = TRY(TRY(pager_of(current_context().device))->import(descriptor));
    return put(out, retain(pages, properties_of(*pages, type)));
  });
}

}  // extern "C"
}  // namespace tercel::hip
