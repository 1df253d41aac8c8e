// Linking bitcode into a code object. hipRTC and generation 7's runtime both have these calls.
#pragma once

#include "core/base/error.h"
#include "include/tercel/hiprtc.h"

namespace tercel::hip::rtc {

Status create_link(unsigned option_count, const LinkOption* options, void* const* values, void** out);
Status add_data(void* link, InputType type, const void* data, size_t size);
Status add_file(void* link, InputType type, const char* path);

// The code lasts as long as the link.
Status complete_link(void* link, void** code, size_t* size);
Status destroy_link(void* link);

}  // namespace tercel::hip::rtc
