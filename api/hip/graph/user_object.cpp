// Objects of the program's whose lifetime graphs extend.
#include <climits>

#include "api/hip/entry.h"
#include "api/hip/graph/graph.h"

namespace tercel::hip {

// Its destructor runs on the thread that lets go of it last, which may be a stream's.
struct UserObject : Pinned {
  UserObject(HostFunction destroy, void* data) : destroy(destroy), data(data) {}
  ~UserObject();

  const HostFunction destroy;
  void* const data;
};

namespace {

// The references that are the program's own, and not a graph's.
struct Holding {
  std::weak_ptr<UserObject> object;
  Ref<UserObject> held;
  uint64_t count = 0;
};

struct Holdings {
  std::mutex mutex;
  std::map<const void*, Holding> by_handle;
};

// Changes the program's count and gives the object. Like AMD's runtime it forgives releasing more than is
// held, and a handle whose object has gone, for which it gives null.
Result<Ref<UserObject>> count(hipUserObject_t handle, unsigned references, int sign) {
  TRY(require(handle, "the object"));
  if (references == 0 || references > INT_MAX)
    return fail(hipErrorInvalidValue, "a count of {} is outside 1 to {}", references, INT_MAX);
  auto& [mutex, by_handle] = immortal<Holdings>();
  std::lock_guard lock(mutex);
  auto found = by_handle.find(handle);
  if (found == by_handle.end()) return nullptr;
  Holding& holding = found->second;
  Ref<UserObject> object = holding.object.lock();
  if (sign > 0 || references <= holding.count) holding.count += int64_t{sign} * references;
  holding.held = holding.count ? object : nullptr;
  return object;
}

}  // namespace

UserObject::~UserObject() {
  auto& [mutex, by_handle] = immortal<Holdings>();
  std::unique_lock lock(mutex);
  by_handle.erase(this);
  lock.unlock();
  destroy(data);
}

extern "C" {

hipError_t hipUserObjectCreate(hipUserObject_t* out, void* data, HostFunction destroy, unsigned references,
                               unsigned flags) {
  return entry(__func__, [&]() -> Status {
    TRY(require(out, "the result pointer"));
    TRY(require(reinterpret_cast<void*>(destroy), "the destructor"));
    if (references == 0 || references > INT_MAX || flags != user_object_flag::no_destructor_sync)
      return fail(hipErrorInvalidValue,
                  "an object needs 1 to {} references and the flags 1, not {} and {:#x}", INT_MAX, references,
                  flags);
    auto object = std::make_shared<UserObject>(destroy, data);
    auto& [mutex, by_handle] = immortal<Holdings>();
    std::lock_guard lock(mutex);
    by_handle[object.get()] = {object, object, references};
    return put(out, reinterpret_cast<hipUserObject_t>(object.get()));
  });
}

hipError_t hipUserObjectRetain(hipUserObject_t object, unsigned references) {
  return entry(__func__, [&]() -> Status {
    TRY(count(object, references, 1));
    return {};
  });
}

hipError_t hipUserObjectRelease(hipUserObject_t object, unsigned references) {
  return entry(__func__, [&]() -> Status {
    TRY(count(object, references, -1));
    return {};
  });
}

hipError_t hipGraphRetainUserObject(hipGraph_t handle, hipUserObject_t object, unsigned references,
                                    unsigned flags) {
  return entry(__func__, [&]() -> Status {
    Ref<Graph> graph = TRY(lookup(handle));
    TRY(check_flags(flags, user_object_flag::move));
    if (Ref<UserObject> live = TRY(count(object, references, flags ? -1 : 0)))
      graph->user_objects[live] += references;
    return {};
  });
}

hipError_t hipGraphReleaseUserObject(hipGraph_t handle, hipUserObject_t object, unsigned references) {
  return entry(__func__, [&]() -> Status {
    Ref<Graph> graph = TRY(lookup(handle));
    auto found = graph->user_objects.find(TRY(count(object, references, 0)));
    if (found == graph->user_objects.end() || references > found->second) return {};
    found->second -= references;
    if (found->second == 0) graph->user_objects.erase(found);
    return {};
  });
}

}  // extern "C"
}  // namespace tercel::hip
