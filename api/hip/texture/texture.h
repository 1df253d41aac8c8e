// Texture and surface objects.
#pragma once

#include "api/hip/texture/array.h"

namespace tercel::hip {

// An image's descriptor and then a sampler's, on the device that was current. A surface is a texture with
// blank settings. Immutable.
struct Texture : Pinned {
  // `channels`, if there are any, take the place of the resource's own.
  static Result<Ref<Texture>> create(const hipResourceDesc& resource, const hipTextureDesc& settings,
                                     const hipResourceViewDesc& view = {},
                                     const Channels* channels = nullptr);

  Texture(const hipResourceDesc& resource, const hipTextureDesc& settings, const hipResourceViewDesc& view,
          Range texels, Range descriptors)
      : resource(resource),
        settings(settings),
        view(view),
        texels(std::move(texels)),
        descriptors(std::move(descriptors)) {}

  // The memory stays until the work in flight has finished.
  ~Texture();

  const hipResourceDesc resource;
  const hipTextureDesc settings;
  const hipResourceViewDesc view;
  const Range texels, descriptors;
};

// Between settings, of a texture or a reference, and the driver calls' flags.
void apply_flags(auto& settings, unsigned flags) {
  settings.read = flags & texture_flag::read_as_integer ? ReadMode::element : ReadMode::normalized;
  settings.normalized = (flags & texture_flag::normalized_coordinates) != 0;
  settings.srgb = (flags & texture_flag::srgb) != 0;
}

unsigned flags_of(const auto& settings) {
  return (settings.read == ReadMode::element ? texture_flag::read_as_integer : 0) |
         (settings.normalized ? texture_flag::normalized_coordinates : 0) |
         (settings.srgb ? texture_flag::srgb : 0);
}

void destroy_textures(const Context& context);

}  // namespace tercel::hip
