// The images extension. An image's or a sampler's handle is the device address of its descriptor.
#pragma once

#include "api/hsa/agent/agent.h"
#include "core/image/image.h"
#include "include/tercel/hsa_image.h"

namespace tercel::hsa {

struct UserImage {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_ARGUMENT;
  static constexpr const char* noun = "image";

  Image texels;
  Range descriptor;
};

bool has_images(const Agent& agent);

// Answers the extension's attributes of an agent, and refuses any other.
Status get_image_info(const Agent& agent, uint32_t attribute, const Answer& out);

// For the last hsa_shut_down().
void release_images();

}  // namespace tercel::hsa
