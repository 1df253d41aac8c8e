// Choosing, configuring, synchronizing and resetting devices, and access between them.
#include "api/hip/generation.h"
#include "api/hip/memory.h"
#include "api/hip/stream.h"
#include "api/hip/thread_state.h"
#include "core/log.h"

namespace tercel::hip {
namespace {

Result<bool> can_access(int ordinal, int peer_ordinal) {
  const Device& device = TRY(find_context(ordinal))->device;
  const Device& peer = TRY(find_context(peer_ordinal))->device;
  return &device != &peer && device.info().shares_host_memory && peer.info().shares_host_memory;
}

// The peer's bit in the current context's `peers`.
Result<uint64_t> peer_bit(int peer) {
  int ordinal = current_context().ordinal;
  if (!TRY(can_access(ordinal, peer)))
    return fail(hipErrorInvalidDevice, "device {} is no peer of device {}", peer, ordinal);
  return uint64_t{1} << peer;
}

}  // namespace

extern "C" {

hipError_t hipInit(unsigned flags) {
  return entry(__func__, [&] { return check_flags(flags, 0); });
}

hipError_t hipRuntimeGetVersion(int* out) {
  return entry(__func__, Call::deviceless, [&] { return put(out, generation.version); });
}

hipError_t hipDriverGetVersion(int* out) {
  return entry(__func__, Call::deviceless, [&] { return put(out, generation.version); });
}

hipError_t hipGetDeviceCount(int* out) {
  if (out) *out = 0;  // the answer if no device opens
  return entry(__func__, [&] { return put(out, contexts().size()); });
}

hipError_t hipDeviceGet(int* out, int ordinal) {
  return entry(__func__, [&]() -> Status { return put(out, TRY(find_context(ordinal))->ordinal); });
}

hipError_t hipGetDevice(int* out) {
  return entry(__func__, [&] { return put(out, thread_state().device); });
}

hipError_t hipSetDevice(int ordinal) {
  return entry(__func__,
               [&]() -> Status { return put(&thread_state().device, TRY(find_context(ordinal))->ordinal); });
}

hipError_t hipDeviceSynchronize() {
  return entry(__func__, [] {
    Context& context = current_context();
    return context.synchronize(context.unfinished());
  });
}

hipError_t hipDeviceReset() {
  return entry(__func__, []() -> Status {
    Context& context = current_context();
    TRY(wait_for(context.unfinished()));
    if (Status earlier = context.take_failure(); !earlier)
      log_error("hipDeviceReset", earlier.error().message);
    destroy_streams(context);
    free_buffers(context);
    context.flags = 0;
    context.peers = 0;
    context.cache_config = CacheConfig::none;
    return {};
  });
}

hipError_t hipSetDeviceFlags(unsigned flags) {
  return entry(__func__, [&]() -> Status {
    using namespace device_flag;
    TRY(check_flags(flags, schedule_mask | map_host | keep_local_memory));
    current_context().flags = flags & schedule_mask;
    return {};
  });
}

hipError_t hipGetDeviceFlags(unsigned* out) {
  return entry(__func__, [&] { return put(out, current_context().flags); });
}

hipError_t hipDeviceGetLimit(size_t* out, Limit limit) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    if (limit != Limit::heap_bytes)
      return fail(hipErrorUnsupportedLimit, "there is no limit {}", std::to_underlying(limit));
    return put(out, current_context().device.info().memory_bytes);
  });
}

hipError_t hipDeviceSetCacheConfig(CacheConfig config) {
  return entry(__func__, [&]() -> Status {
    TRY(check_choice(config, CacheConfig::equal));
    current_context().cache_config = config;
    return {};
  });
}

hipError_t hipDeviceGetCacheConfig(CacheConfig* out) {
  return entry(__func__, [&] { return put(out, current_context().cache_config); });
}

// A preference, which HIP ignores on a device whose banks have a fixed size.
hipError_t hipDeviceSetSharedMemConfig(BankSize size) {
  return entry(__func__, [&] { return check_choice(size, BankSize::eight_bytes); });
}

hipError_t hipDeviceGetSharedMemConfig(BankSize* out) {
  return entry(__func__, [&] { return put(out, BankSize::four_bytes); });
}

hipError_t hipDeviceCanAccessPeer(int* out, int device, int peer) {
  return entry(__func__, [&]() -> Status { return put(out, TRY(can_access(device, peer))); });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return entry(__func__, [&]() -> Status {
    TRY(check_flags(flags, 0));
    uint64_t bit = TRY(peer_bit(peer));
    if (current_context().peers.fetch_or(bit) & bit)
      return fail(hipErrorPeerAccessAlreadyEnabled, "access to device {} is already enabled", peer);
    return {};
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return entry(__func__, [&]() -> Status {
    uint64_t bit = TRY(peer_bit(peer));
    if (!(current_context().peers.fetch_and(~bit) & bit))
      return fail(hipErrorPeerAccessNotEnabled, "access to device {} is not enabled", peer);
    return {};
  });
}

hipError_t hipDeviceGetP2PAttribute(int* out, PeerAttribute attribute, int device, int peer) {
  return entry(__func__, [&]() -> Status {
    bool access = TRY(can_access(device, peer));
    if (device == peer) return fail(hipErrorInvalidDevice, "device {} is not its own peer", device);
    switch (attribute) {
    case PeerAttribute::access:
    case PeerAttribute::native_atomics: return put(out, access);
    case PeerAttribute::performance_rank:
    case PeerAttribute::array_access: return put(out, 0);
    }
    return fail(hipErrorInvalidValue, "peers have no attribute {}", std::to_underlying(attribute));
  });
}

}  // extern "C"
}  // namespace tercel::hip
