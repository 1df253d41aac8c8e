// Samplers that the host makes. Those that a program declares come from the device libraries.
#pragma once

#include "api/cl/platform/context.h"

namespace tercel::cl {

struct SamplerModes {
  cl_bool normalized;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
};

class Sampler : public Object<Sampler, cl_sampler, CL_INVALID_SAMPLER> {
 public:
  static constexpr std::string_view noun = "sampler";

  Sampler(Ref<Context> context, std::vector<cl_sampler_properties> properties, SamplerModes modes,
          Range descriptor)
      : context(std::move(context)),
        properties(std::move(properties)),
        modes(modes),
        descriptor(std::move(descriptor)) {}

  const Ref<Context> context;
  const std::vector<cl_sampler_properties> properties;
  const SamplerModes modes;
  const Range descriptor;
};

}  // namespace tercel::cl
