// Queues and their indices.
#pragma once

namespace tercel::hsa {

// For the last hsa_shut_down().
void release_queues();

}  // namespace tercel::hsa
