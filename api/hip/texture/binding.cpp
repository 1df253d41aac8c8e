#include "api/hip/texture/binding.h"

#include <algorithm>

#include "api/hip/memory/transfer.h"
#include "api/hip/module/registry.h"

namespace tercel::hip {
namespace {

struct Binding {
  Reference last{};
  std::map<const Context*, Ref<Texture>> textures;
  std::optional<Range> variable;  // of a module; without its allocation, so that the module can go
};

struct ModuleReference {
  std::weak_ptr<Allocation> module;
  textureReference reference;
};

struct Bindings {
  std::mutex mutex;
  std::unordered_map<ReferenceHandle, Binding> by_handle;
  std::unordered_map<const std::byte*, ModuleReference> by_variable;
};

Bindings& bindings() { return immortal<Bindings>(); }

Reference current(ReferenceHandle handle, const Binding& binding) {
  Reference reference = binding.last;
  static_cast<textureReference&>(reference) = *handle;
  if (!reference.object) reference.resource.reset();  // a new struct may lie where a bound one was
  return reference;
}

Result<Ref<Texture>> texture_for(const Reference& reference) {
  hipTextureDesc settings{.filter = reference.filter,
                          .read = reference.read,
                          .srgb = reference.srgb,
                          .normalized = reference.normalized,
                          .levels = reference.levels};
  std::ranges::copy(reference.address, settings.address);
  hipResourceDesc resource = *reference.resource;  // NOLINT(bugprone-unchecked-optional-access)
  if (reference.has_own_format)
    resource.desc =
        reference.channels ? TRY(Channels::of(reference.format, reference.channels)).desc() : reference.desc;
  Channels channels = TRY(Channels::of(&resource.desc));
  return Texture::create(resource, settings, {}, &channels);
}

// A struct that the program made by itself has no variable, and can reach a kernel only as an argument.
Status publish(ReferenceHandle handle, const Binding& binding, const textureReference& value) {
  Result<Range> variable = binding.variable
                               ? address_space().find(binding.variable->data, binding.variable->size)
                               : find_variable(handle, current_context());
  if (!variable && code_of(variable.error()) == hipErrorInvalidSymbol) return {};
  return transfer(Copy::linear(TRY(TRY(variable).slice(0, sizeof value)), Range::host(&value, sizeof value)),
                  {});
}

}  // namespace

Result<Reference> read_reference(ReferenceHandle handle) {
  TRY(require(handle, "the texture reference"));
  std::lock_guard lock(bindings().mutex);
  return current(handle, bindings().by_handle[handle]);
}

Status update(ReferenceHandle handle, const std::function<Status(Reference&)>& change) {
  TRY(require(handle, "the texture reference"));
  // The lock is not held while the stream runs, which may call the program.
  std::unique_lock lock(bindings().mutex);
  Binding binding = bindings().by_handle[handle];
  lock.unlock();

  Reference reference = current(handle, binding);
  bool was_bound = reference.resource.has_value();
  TRY(change(reference));
  Ref<Texture> texture = reference.resource ? TRY(texture_for(reference)) : nullptr;
  reference.object = texture ? texture->descriptors.data : nullptr;
  if (texture) TRY(publish(handle, binding, reference));
  if (texture || was_bound) binding.textures[&current_context()] = texture;
  binding.last = reference;
  *const_cast<textureReference*>(handle) = reference;

  lock.lock();
  std::swap(bindings().by_handle[handle], binding);
  lock.unlock();
  return {};
}

ReferenceHandle reference_to(const Range& variable) {
  Binding stale;
  std::lock_guard lock(bindings().mutex);
  ModuleReference& owned = bindings().by_variable[variable.data];
  ReferenceHandle handle = &owned.reference;
  if (owned.module.lock() == variable.allocation) return handle;
  owned = {variable.allocation,
           {.address = {AddressMode::clamp, AddressMode::clamp, AddressMode::clamp},
            .channels = 1,
            .format = ArrayFormat::float32}};
  stale =
      std::exchange(bindings().by_handle[handle], {.variable = Range::host(variable.data, variable.size)});
  return handle;
}

}  // namespace tercel::hip
