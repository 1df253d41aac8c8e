#include "api/hip/memory/location.h"

namespace tercel::hip {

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

}  // namespace tercel::hip
