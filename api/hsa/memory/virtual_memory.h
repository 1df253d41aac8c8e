// Addresses and physical memory, handled apart.
#pragma once

namespace tercel::hsa {

// For the last hsa_shut_down().
void release_pages();

}  // namespace tercel::hsa
