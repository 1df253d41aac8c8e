// The state between the first hsa_init() and the last hsa_shut_down().
#pragma once

#include "api/hsa/entry.h"

namespace tercel::hsa {

inline constexpr uint16_t version_major = 1, version_minor = 1;

bool initialized();

// Tells the program's system event handlers that a kernel on `agent` touched memory that is not there.
// Returns whether one of them has dealt with it.
bool announce_memory_fault(hsa_agent_t agent);

// The last hsa_shut_down() calls these to release what the program has left.
void release_queues();
void release_watches();
void release_signals();
void release_executables();
void release_code_objects();
void release_hsail_programs();
void release_attachments();
void release_pages();
void release_images();
void release_memory();

}  // namespace tercel::hsa
