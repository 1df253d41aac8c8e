// HSAIL programs, and their finalization into code objects.
#pragma once

namespace tercel::hsa {

// For the last hsa_shut_down().
void release_hsail_programs();

}  // namespace tercel::hsa
