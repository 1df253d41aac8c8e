// Signals that several processes use at once.
#pragma once

#include "api/hsa/queue/signal.h"

namespace tercel::hsa {

// It has a page to itself, which other processes can map.
Result<Ref<UserSignal>> make_shareable_signal(int64_t value);

// Undoes one attachment of a signal that the process had already. Returns false if there is none.
bool drop_repeated_attachment(hsa_signal_t signal);

// For the last hsa_shut_down().
void release_attachments();

}  // namespace tercel::hsa
